"""WebAssembly modules, from text through wat2wasm and from C through clang."""

from tests.support.tools import built, need

# A library: every function that is not static is exported, and what is missing is imported.
C_FLAGS = (
    "--target=wasm32-wasi",
    "-w",
    "-nostartfiles",
    "-fvisibility=default",
    "-Wl,--no-entry,--export-dynamic,--allow-undefined",
)


def assemble(text, *flags):
    return built("wat2wasm", text, "wat", ["--enable-all", *flags])


def compile_object(text, *flags):
    return built("clang", text, "c", [*C_FLAGS, "-c", *flags])


def compile_c(text, *flags):
    """In two steps: given -O while linking, clang also runs wasm-opt, if that is installed."""
    need("wasm-ld")
    return built("clang", compile_object(text, *flags), "o", C_FLAGS)


def stripped(module):
    """With no custom section: no DWARF, and no names but those of imports and exports."""
    return built("wasm-strip", module, "wasm", [])
