"""Types as HLSL, written without the product's help, and Slang's reflection as a judge."""

import ctypes
import functools
import importlib.util
import json
import tempfile
from pathlib import Path

import pytest

from gpulayout import Array, Matrix, Struct, Vector
from tests.support.random_types import structs_in

_SCALARS = {
    "f32": "float", "f64": "double", "i32": "int", "u32": "uint", "bool": "bool",
    "f16": "float16_t", "i16": "int16_t", "u16": "uint16_t", "i64": "int64_t", "u64": "uint64_t",
}  # fmt: skip
SCALARS = tuple(_SCALARS)


def declaration(type_, name, row_major=None):
    while isinstance(type_, Array):
        name, type_ = f"{name}[{type_.length}]", type_.element
    if isinstance(type_, Struct):
        return f"{type_.name} {name}"
    word = _SCALARS[type_.scalar]
    if isinstance(type_, Matrix):
        majorness = {None: "", True: "row_major ", False: "column_major "}[row_major]
        return f"{majorness}{word}{type_.rows}x{type_.columns} {name}"
    return f"{word}{type_.length if isinstance(type_, Vector) else ''} {name}"


def _body(struct):
    return " ".join(f"{declaration(m.type, m.name, m.row_major)};" for m in struct.members)


def buffer_source(block, structured=False):
    """A cbuffer, or a structured buffer, with the name of `block`, and the structs it needs."""
    lines = [f"struct {struct.name} {{ {_body(struct)} }};" for struct in structs_in(block)]
    if structured:
        lines.append(f"struct {block.name}Item {{ {_body(block)} }};")
        lines.append(f"StructuredBuffer<{block.name}Item> {block.name};")
    else:
        # The members of all cbuffers share one namespace.
        body = (declaration(m.type, block.name + m.name, m.row_major) for m in block.members)
        lines.append(f"cbuffer {block.name} {{ {'; '.join(body)}; }};")
    return "\n".join(lines) + "\n"


@functools.cache
def _slang():
    package = importlib.util.find_spec("slangpy")
    if package is None:
        pytest.skip("needs slangpy: install the slang extra")
    folder = Path(package.submodule_search_locations[0])
    library = ctypes.CDLL(str(next(folder.glob("libslang-compiler.so*"))))
    library.spCreateSession.restype = library.spCreateCompileRequest.restype = ctypes.c_void_p
    library.spGetDiagnosticOutput.restype = ctypes.c_char_p
    return library, ctypes.c_void_p(library.spCreateSession(None))


def slang_reflection(text):
    """Each global's type by name, as Slang lays it out for Direct3D."""
    library, session = _slang()
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "input.hlsl"), Path(folder, "output.json")
        source.write_text(text + "[numthreads(1, 1, 1)] void main() {}\n", encoding="utf-8")
        flags = [
            "-entry",
            "main",
            "-stage",
            "compute",
            "-matrix-layout-column-major",
            "-target",
            "hlsl",
            "-o",
        ]
        words = [source, *flags, Path(folder, "output.hlsl"), "-reflection-json", output]
        argv = (ctypes.c_char_p * len(words))(*(str(word).encode() for word in words))
        request = ctypes.c_void_p(library.spCreateCompileRequest(session))
        failed = library.spProcessCommandLineArguments(request, argv, len(words))
        failed = failed or library.spCompile(request)
        assert not failed, library.spGetDiagnosticOutput(request)
        library.spDestroyCompileRequest(request)
        return {item["name"]: item["type"] for item in json.loads(output.read_text())["parameters"]}
