import pytest

import gpulayout
from gpulayout import NotFoundError
from tests.support import CASES

SCENE = """
#version 450
struct Light { vec3 pos; float power; vec3 color; };
struct Unused { float a; vec2 b; };
layout(std140, set = 0, binding = 1) uniform Frame {
    mat4 view;
    layout(row_major) mat2x3 skew;
    Light lights[LIGHTS];
} frame;
layout(std430, set = 1, binding = 0) buffer Swarm { vec4 a; float z; float rest[]; } swarm;
"""


@pytest.fixture
def shader():
    return gpulayout.parse(SCENE, language="glsl", defines={"LIGHTS": 4})


def test_a_block_is_found_by_name_instance_position_or_binding(shader):
    swarm = shader.blocks["Swarm"]
    assert all(shader.blocks[key] is swarm for key in ("swarm", 1, -1, (1, 0)))
    assert [block.name for block in shader.blocks] == ["Frame", "Swarm"]
    assert "frame" in shader.blocks
    assert (2, 0) not in shader.blocks


def test_a_wrong_name_gets_the_nearest(shader):
    with pytest.raises(KeyError, match=r"did you mean '[Ss]warm'"):
        shader.blocks["Swrm"]


def test_an_ambiguous_name_lists_the_candidates():
    text = "layout(std140) uniform A { float x; } b; layout(std430) buffer b { float y; } c;"
    with pytest.raises(NotFoundError, match=r"ambiguous.*0 is A b; 1 is b c"):
        gpulayout.parse(text, "glsl").blocks["b"]


@pytest.mark.parametrize(
    ("path", "offset"),
    [
        ("lights", 112),
        ("lights[2].color", 192),
        (" lights[ 2 ] . color.z", 200),
        ("view[1]", 16),
        ("view[1][2]", 24),
        ("skew[1].z", 100),
    ],
)
def test_offsets_of_a_path_count_from_the_block(shader, path, offset):
    assert shader.blocks["Frame"][path].offset == offset


def test_parts_chain(shader):
    lights = shader.blocks["Frame"]["lights"]
    assert (lights.length, lights.stride) == (4, 32)
    assert lights[3]["power"].path == "lights[3].power"
    assert {name: part.offset for name, part in lights[1].members.items()} == {
        "pos": 144,
        "power": 156,
        "color": 160,
    }


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("lights[4]", r"lights\[4\]: index 4 is out of range: the length is 4"),
        ("lights[-1]", "cannot be negative"),
        ("lights[0].colour", "did you mean 'color'"),
        ("lights[0", "cannot read the path"),
        ("lights[0]pos", "cannot read the path"),
        ("lights.pos", "expected a number"),
        ("lights[0].pos.w", "not one lane of a vector of 3"),
        ("skew[0]", "lanes lie 16 bytes apart"),
        ("lights[0].power.x", "a scalar has no parts"),
    ],
)
def test_a_wrong_path_says_why(shader, path, message):
    with pytest.raises(NotFoundError, match=message):
        shader.blocks["Frame"][path]


def test_each_meaning_of_size(shader):
    swarm = shader.blocks["Swarm"]
    assert (swarm.end, swarm.size, swarm.min_binding_size) == (20, 32, 32)
    assert (swarm.size_for(0), swarm.size_for(5), swarm.length_in(43)) == (20, 40, 5)
    with pytest.raises(gpulayout.LayoutError, match="does not end in a runtime array"):
        shader.blocks["Frame"].size_for(1)
    with pytest.raises(gpulayout.DataError, match="starts at byte 20"):
        swarm.length_in(8)


def test_other_rules_lay_the_same_types_out_again():
    path = CASES / "03-float-array-std140.comp"
    assert gpulayout.load(path).blocks[0]["muted"].offset == 112
    assert gpulayout.load(path, rules="std430").blocks[0]["muted"].offset == 40
    assert gpulayout.load(path).blocks[0].with_rules("scalar")["muted"].offset == 36


def test_a_block_with_no_layout_under_other_rules_says_why():
    shader = gpulayout.load(CASES / "19-scalar-vs-c-tail.comp", rules="metal")
    assert [finding.code for finding in shader.findings] == ["no-layout"]
    with pytest.raises(gpulayout.ReadError, match=r"Diary\.opened\.when: f64 has no size"):
        shader.blocks["Diary"]


def test_a_struct_takes_the_layout_of_the_blocks_that_hold_it(shader):
    assert shader.struct("Light").size == 32
    with pytest.raises(NotFoundError, match="nothing decides its layout"):
        shader.struct("Unused")
    relaid = gpulayout.parse(SCENE, "glsl", defines={"LIGHTS": 1}, rules="scalar")
    assert relaid.struct("Unused")["b"].offset == 4


def test_a_struct_with_two_layouts_is_ambiguous():
    text = """struct S { float a[2]; };
        layout(std140) uniform U { S s; }; layout(std430) buffer B { S t; };"""
    with pytest.raises(NotFoundError, match=r"different layouts in U\.s and B\.t"):
        gpulayout.parse(text, "glsl").struct("S")


def test_text_needs_a_language():
    with pytest.raises(gpulayout.ReadError, match="cannot tell which language"):
        gpulayout.parse("uniform A { float x; };")


def test_a_misspelled_option_is_not_ignored():
    with pytest.raises(TypeError, match="define"):
        gpulayout.parse("", "glsl", define={"A": 1})


def test_a_specialization_value_that_nothing_takes_gets_a_warning():
    (finding,) = gpulayout.load(CASES / "15-spec-const-array.comp", spec={"LANE": 2}).findings
    assert (finding.code, finding.hint) == ("unknown-spec-constant", "did you mean 'LANES'?")
