"""Finds one struct in 50 MB of DWARF. The target is 10 s and 1 GB.

python -m benchmarks.dwarf [MEGABYTES] [FOLDER]. A folder keeps the binaries for the next run.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from elftools.elf.elffile import ELFFile

from benchmarks.timing import GPULAYOUT, time_and_memory

UNIT = """
#include <glm/glm.hpp>
#include <map>
#include <string>
#include <vector>
static std::map<std::string, std::vector<int>> table;
namespace gfx { struct Frame { glm::mat4 view; glm::vec3 eye; float time; glm::vec4 lights[8]; }; }
__attribute__((used)) static gfx::Frame frame;
__attribute__((used)) static int count(const char *name) { return table[name].size(); }
"""


def info_bytes(path):
    with open(path, "rb") as file:
        return ELFFile(file).get_section_by_name(".debug_info").data_size


def many_units(path, compiler, size):
    """A library in which every unit defines the struct, so that all must be compared."""
    unit = path.with_suffix(".o")
    command = [compiler, "-g", "-fPIC", "-c", "-xc++", "-", "-o", unit]
    subprocess.run(command, input=UNIT, text=True, check=True)
    copies = -(-size // info_bytes(unit))
    subprocess.run([compiler, "-shared", "-fuse-ld=lld", *[unit] * copies, "-o", path], check=True)


def one_unit(path, compiler, size):
    """An object, still to be relocated, with the struct at the end of its only unit."""
    members = ",".join(f"member{index}" for index in range(100))
    lines = [f"struct S{index} {{ int {members}; }} v{index};" for index in range(size // 950)]
    text = "\n".join([*lines, "struct Frame { float view[16]; } frame;"])
    subprocess.run(
        [compiler, "-g", "-c", "-xc", "-", "-o", path], input=text, text=True, check=True
    )


def pyelftools_rate(path):
    """Bytes a second, over the first entries of a linked file."""
    with open(path, "rb") as file:
        units = ELFFile(file).get_dwarf_info().iter_CUs()
        start = time.process_time()
        for entry in (entry for unit in units for entry in unit.iter_DIEs()):
            if entry.offset > 500_000:
                break
        return entry.offset / (time.process_time() - start)


def measure(path, rate):
    seconds, memory = time_and_memory(GPULAYOUT, "show", f"{path}::Frame")
    size = info_bytes(path)
    verdict = "met" if seconds < 10 and memory < 1024 else "MISSED"
    print(
        f"{path.name}: {size / 1e6:.0f} MB in {seconds:.1f} s of CPU and {memory:.0f} MB,"
        f" {seconds * rate / size:.3f} of a full parse by pyelftools; {verdict}",
        flush=True,
    )


def main(megabytes=50, kept=None):
    with tempfile.TemporaryDirectory() as scratch:
        rate = None
        for name, build, compiler in (
            ("many-gcc.so", many_units, "g++"),
            ("many-clang.so", many_units, "clang++"),
            ("one-clang.o", one_unit, "clang"),
        ):
            path = Path(kept or scratch, name)
            if not path.exists():
                build(path, compiler, int(megabytes) * 10**6)
            rate = rate or pyelftools_rate(path)
            measure(path, rate)


if __name__ == "__main__":
    main(*sys.argv[1:])
