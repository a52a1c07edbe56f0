"""What the specification lets a driver say, and Mesa does not."""

import re
from pathlib import Path

import pytest

from gpulayout import Matrix, ReadError, Shader, Vector
from gpulayout.drivers.gl_queries import FlatBlock, FlatVariable
from gpulayout.drivers.gl_types import GL_TYPES
from gpulayout.drivers.programs import module_of

FLOAT, SAMPLER_2D = 0x1406, 0x8B5E


def listed(name, offset, length=1, stride=0, type_=FLOAT):
    return FlatVariable(name, type_, offset, length, stride, 0, 0)


def shader_of(*variables):
    return Shader(module_of("<program>", [FlatBlock("B", "uniform", 0, 256, variables)]))


def test_elements_that_list_different_members_are_merged():
    block = shader_of(
        listed("s[3].w[0]", 116, 3, 4),
        listed("s[1].a", 48),
        listed("s[1].w[0]", 52, 2, 4),
        listed("first", 0, 2, 8),
    ).blocks["B"]
    assert list(block.members) == ["first", "s"]
    assert (block["s"].length, block["s"].stride, block["first[1]"].offset) == (4, 32, 8)
    assert (block["s[1].a"].offset, block["s[3].w[2]"].offset) == (48, 124)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ([listed("s[2].a", 64)], "B.s: the driver lists too few"),
        ([listed("s[0].a", 0), listed("s[1].b", 20)], "B.s: the driver lists too few"),
        ([listed(f"s[{i}].a", 16 * i * i) for i in range(3)], "differ from element to element"),
        ([listed("s.a", 0), listed("s[0].a", 0)], "differ from element to element"),
        ([listed("a[0]", 0, 4, 2)], "a stride of 2 to elements of 4 bytes"),
        ([listed("a", 0, 4)], "states no stride"),
        ([listed("a", 256)], "up to byte 260 in 256 bytes"),
        ([listed("", 0)], "no names"),
        ([listed("map", 0, type_=SAMPLER_2D)], "B.map: OpenGL type 0x8b5e"),
    ],
)
def test_a_block_that_would_need_a_guess_is_refused(variables, message):
    with pytest.raises(ReadError, match=message):
        shader_of(*variables).blocks["B"]


def test_type_numbers_are_those_of_the_khronos_header():
    header = Path("/usr/include/GL/glext.h")
    if not header.exists():
        pytest.skip("needs GL/glext.h: apt-get install libgl-dev")
    scalars = {"FLOAT": "f32", "DOUBLE": "f64", "INT": "i32", "UNSIGNED_INT": "u32"}
    scalars |= {"BOOL": "bool32", "FLOAT16": "f16"}
    for bits in (8, 16, 64):
        scalars |= {f"INT{bits}": f"i{bits}", f"UNSIGNED_INT{bits}": f"u{bits}"}
    pattern = r"#define GL_(\w+?)_(VEC|MAT)(\d)(?:x(\d))?(?:_[A-Z]+)? +0x(\w+)"
    expected = {
        int(number, 16): Vector(scalars[name], int(first))
        if shape == "VEC"
        else Matrix(scalars[name], int(first), int(second or first))
        for name, shape, first, second, number in re.findall(pattern, header.read_text())
        if name in scalars
    }
    shaped = {key: type_ for key, type_ in GL_TYPES.items() if isinstance(type_, Vector | Matrix)}
    assert shaped == expected
