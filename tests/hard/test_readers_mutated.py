"""Damaged input gives a result or our own error. `tools/fuzz.py` does the same for longer."""

import contextlib
import random

import pytest

import gpulayout
from gpulayout.writers.json import document, file_line
from tests.hard.mutations import mutation_for
from tests.hard.parsers import PARSERS, PATHS
from tests.support import CASES, ROOT
from tests.support.tools import compile_glsl
from tests.support.wasm import assemble, compile_c, stripped

MUTANTS = 250
MACROS = b"""#include "header"
#define SQUARE(x) ((x) * (x))
#define JOIN(a, ...) a ## __VA_ARGS__ #a
#if defined(SQUARE) && SQUARE(INCLUDED) >> 1 > 2 ? 1 : 0
JOIN(a, 1, 2) /* comment */ __LINE__
#elif 1 / 2
#line 7 "other"
#endif
"""
RAW = """#version 450
layout(binding = 0) buffer Raw { uint raw[]; };
uint twice(uint at) { return raw[at * 2]; }
void main() {
    for (uint i = 0; i < raw[0]; i++) raw[i * 6 + 4] = twice(i * 3 + 1) >> 8 & 0xFF;
    raw[1] = floatBitsToUint(unpackHalf2x16(raw[2]).y);
}
"""
TRACE = b"""{"base": "p", "offset": 8, "type": "vec3", "stride": [32, 128], "write": true}
["p", 4, "u16", 32]
{"base": 7, "offset": "0x10", "type": "f32", "lanes": 2, "function": "main"}
"""


def cases(pattern):
    return [path.read_bytes() for path in sorted(CASES.glob(pattern))]


def modules():
    return [compile_glsl(text) for text in cases("0[48]*.comp") + cases("1[56]*.comp")]


def documents():
    shaders = map(gpulayout.load, sorted([*CASES.glob("*.comp"), *CASES.glob("3*.?lsl")]))
    found = [document("files", [file_line(each.module)]) for each in shaders]
    return [text.encode() for text in (*found, gpulayout.recover(TRACE).format("json"))]


def programs():
    scene = (ROOT / "tests" / "recover" / "programs" / "scene.c").read_text("utf-8")
    return [assemble(cases("44*.wat")[0])] * 9 + [stripped(compile_c(scene, "-O1"))]


SEEDS = {
    "spirv": modules,
    "glsl": lambda: cases("*.comp"),
    "hlsl": lambda: cases("*.hlsl"),
    "wgsl": lambda: cases("*.wgsl"),
    "json": documents,
    "preprocessor": lambda: [MACROS],
    "paths": lambda: PATHS,
    "wasm": programs,
    "raw-spirv": lambda: [compile_glsl(RAW)],
    "trace": lambda: [TRACE],
}


@pytest.mark.parametrize("parser", PARSERS)
def test_only_our_own_error_comes_out(parser):
    seeds, mutate, chance = SEEDS[parser](), mutation_for(parser), random.Random(parser)
    accepted = 0
    for _ in range(MUTANTS):
        data = chance.choice(seeds)
        for _ in range(chance.randint(1, 3)):
            data = mutate(data, chance.choice(seeds), chance)
        with contextlib.suppress(gpulayout.GpuLayoutError):
            PARSERS[parser](data)
            accepted += 1
    # Otherwise the mutants reach too little of the parser, or change nothing that it reads.
    assert 0 < accepted < MUTANTS
