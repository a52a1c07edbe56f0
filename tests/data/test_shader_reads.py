"""A real compute shader reads back what we pack."""

import random

import pytest

import gpulayout
from tests.data.forms import FORMS
from tests.support import ROOT
from tests.support.glsl import block_source, read_on_gpu
from tests.support.random_types import OPENGL, RandomTypes, distinct_values, leaves


def assert_read_back(gl, source, block, prefix, uniform):
    values = distinct_values(block.type)
    paths, _, expected = zip(*leaves(block.type, values), strict=True)
    data = block.pack(values)
    for form in FORMS.values():
        assert block.pack(form(block.type, values)) == data
    seen = read_on_gpu(gl, source, [prefix + path for path in paths], data, uniform)
    assert dict(zip(paths, seen, strict=True)) == dict(zip(paths, expected, strict=True)), source
    assert block.unpack(data) == values


def test_the_examples_block(gl):
    source = (ROOT / "examples" / "scene.glsl").read_text(encoding="utf-8")
    block = gpulayout.parse(source, "glsl").blocks["Scene"]
    assert_read_back(gl, source, block, "scene.", uniform=True)


@pytest.mark.parametrize(("rules", "storage"), [("std140", "uniform"), ("std430", "buffer")])
def test_random_blocks(gl, rules, storage, cases):
    for seed in range(cases(25)):
        types = RandomTypes(random.Random(seed), OPENGL)
        source = block_source(types.block(), f"{rules}, binding = 0", storage)
        block = gpulayout.parse(source, "glsl").blocks[0]
        assert_read_back(gl, source, block, "data.", uniform=storage == "uniform")
