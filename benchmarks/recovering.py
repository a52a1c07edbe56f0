"""Recovery from WebAssembly: how right it is, and how it grows.

python -m benchmarks.recovering                # stb_truetype and stb_vorbis, then the growth
python -m benchmarks.recovering MODULE.wasm... # the scores of these, which must hold DWARF
"""

import json
import sys
from pathlib import Path

import gpulayout
from benchmarks.corpus import FOLDER
from benchmarks.recovery_truth import score, true_structs
from benchmarks.timing import GPULAYOUT, quietly, time_and_memory
from gpulayout.binary.wasm import WasmModule
from tests.support.wasm import C_FLAGS, compile_c, compile_object, stripped

LIBRARIES = {
    "stb_truetype": "#define STB_TRUETYPE_IMPLEMENTATION\n#include <stb/stb_truetype.h>\n",
    "stb_vorbis": "#include <stb/stb_vorbis.h>\n",
}
SIZES = (2**18, 2**20, 2**22)


def print_scores(modules):
    print(f"{'':16}parameters  recall  precision  on any element")
    for name, module in modules.items():
        recovered = json.loads(gpulayout.recover(stripped(module)).format("json"))
        count, recall, precision, placed = score(true_structs(module), recovered)
        print(f"{name:16}{count:10}{recall:8.3f}{precision:11.3f}{placed:16.3f}")


def objects(modules):
    """Copy after copy of each library, with its exports renamed so that they link together."""
    for copy in range(sys.maxsize):
        for name, module in modules.items():
            exports = WasmModule(module, name).exports.values()
            renamed = [f"-D{export}={export}_{copy}" for export in exports if export[:3] == "stb"]
            path = FOLDER / f"{name}-{copy}.o"
            path.write_bytes(compile_object(LIBRARIES[name], "-O2", *renamed))
            yield path


def print_growth(modules):
    FOLDER.mkdir(parents=True, exist_ok=True)
    path, linked, more = FOLDER / "big.wasm", [], objects(modules)
    for size in SIZES:
        while not linked or path.stat().st_size < size:
            linked.append(next(more))
            quietly("clang", *C_FLAGS, "-Wl,--strip-all", *linked, "-o", path)
        megabytes = path.stat().st_size / 2**20
        seconds, peak = time_and_memory(GPULAYOUT, "recover", path, "--json")
        rate = seconds / megabytes
        print(f"{megabytes:.2f} MiB: {seconds:.1f} s of CPU, {rate:.1f} s per MiB, {peak:.0f} MiB")
    print("The targets for 1 MB are 20 s and 1 GB.")


if __name__ == "__main__":
    if paths := [Path(path) for path in sys.argv[1:]]:
        print_scores({path.stem: path.read_bytes() for path in paths})
    else:
        stb = {name: compile_c(text, "-O2", "-g") for name, text in LIBRARIES.items()}
        print_scores(stb)
        print("The targets are recall 0.60 and precision 0.90.")
        print_growth(stb)
