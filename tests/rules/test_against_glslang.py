"""Random nested types, laid out by us and by glslang. `--cases 10000` makes it a long run."""

import random

import pytest

import gpulayout
from tests.support.glsl import VULKAN_HEADER, block_source
from tests.support.random_types import EVERY, RandomTypes
from tests.support.tools import compile_glsl

BLOCKS_PER_SHADER = 50


def placement(layout, path=""):
    """Every offset, stride and majorness, by path."""
    if layout.kind == "struct":
        facts = {}
        for member in layout.members:
            facts[f"{path}.{member.name}"] = member.offset
            facts |= placement(member.layout, f"{path}.{member.name}")
        return facts
    if layout.kind == "array":
        return {f"{path} stride": layout.stride} | placement(layout.element, f"{path}[]")
    if layout.kind == "matrix":
        return {f"{path} matrix": (layout.stride, layout.row_major)}
    return {}


@pytest.mark.parametrize("rules", ["std140", "std430", "scalar"])
def test_every_offset_and_stride_is_glslangs(rules, cases):
    for first in range(0, cases(300), BLOCKS_PER_SHADER):
        rng = random.Random(f"{rules} {first}")
        types = RandomTypes(rng, EVERY)
        blocks = [
            (types.block(depth=4, runtime_array=rng.random() < 0.2), rng.random() < 0.3)
            for _ in range(BLOCKS_PER_SHADER)
        ]
        sources = [
            block_source(
                block,
                f"{rules}, binding = {index}, {'row' if row_major else 'column'}_major",
                instance=f"data{index}",
            )
            for index, (block, row_major) in enumerate(blocks)
        ]
        text = f"{VULKAN_HEADER}{''.join(sources)}void main() {{}}\n"
        compiled = gpulayout.parse(compile_glsl(text))
        parsed = gpulayout.parse(text, "glsl")
        for (block, row_major), source in zip(blocks, sources, strict=True):
            expected = placement(compiled.blocks[block.name].layout)
            built = gpulayout.block(block, rules, row_major=row_major)
            assert placement(built.layout) == expected, source
            assert parsed.blocks[block.name].layout == built.layout, source
