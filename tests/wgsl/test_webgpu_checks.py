import pytest

import gpulayout
from gpulayout.analysis.webgpu import check_webgpu
from tests.support import CASES


def check(members, space="uniform", standard=False, before=""):
    text = f"{before} struct I {{ x: u32 }} struct R {{ r: array<u32> }} struct S {{ {members} }}"
    shader = gpulayout.parse(f"{text} @group(0) @binding(0) var<{space}> s: S;", "wgsl")
    assert not shader.findings
    return check_webgpu(shader.module, standard)


@pytest.mark.parametrize(
    ("members", "code", "path"),
    [
        ("a: array<f32, 2>", "uniform-array-stride", "a"),
        ("a: u32, i: I", "uniform-member-alignment", "i"),
        ("i: I, z: u32", "uniform-struct-padding", "z"),
    ],
)
def test_the_feature_lifts_the_uniform_constraints(members, code, path):
    (finding,) = check(members)
    assert (finding.severity, finding.code, finding.subject) == ("error", code, f"S.{path}")
    assert 16 in finding.details.values()
    assert all((finding.rule, finding.hint, finding.column))
    assert not check(members, standard=True)
    assert not check(members, before="requires uniform_buffer_standard_layout;")
    assert not check(members, "storage")


@pytest.mark.parametrize(
    ("members", "space", "expected"),
    [
        ("a: bool, b: bool", "storage", [("bool-in-buffer", "a"), ("bool-in-buffer", "b")]),
        ("a: bool, b: atomic<u32>", "workgroup", []),
        ("a: atomic<u32>", "storage", [("misplaced-atomic", "a")]),
        ("a: atomic<u32>", "storage, read_write", []),
        ("a: array<vec4f>", "uniform", [("unsized-uniform-array", "a")]),
        ("a: R", "storage", [("misplaced-runtime-array", "a.r")]),
        ("a: array<u32, 2>", "immediate", [("array-in-immediate", "a")]),
        ("a: vec2<f64>", "storage", [("scalar-extension", "a")]),
        ("m: mat2x2f, z: u32", "uniform", []),
    ],
)
def test_what_each_address_space_may_hold(members, space, expected):
    assert [(finding.code, finding.path) for finding in check(members, space)] == expected


@pytest.mark.parametrize("has_type", [True, False])
def test_it_warns_where_wgpu_forgets_an_alignment(has_type):
    module = gpulayout.load(CASES / "25-wgsl-align-propagates.wgsl").module
    if not has_type:
        module = module._replace(blocks=tuple(each._replace(type=None) for each in module.blocks))
    (finding,) = check_webgpu(module, False)
    assert (finding.severity, finding.subject) == ("warning", "Pack.cell")
    assert finding.details == {"offset": 32, "wgpu_offset": 4}


def test_repeating_the_alignment_settles_the_warning():
    assert not check("a: u32, @align(32) c: C", before="struct C { @align(32) x: u32 }")


@pytest.mark.parametrize(
    ("packing", "members", "codes"),
    [
        ("std140", "mat2 m;", ["matrix-stride"]),
        ("scalar", "float a; vec3 v;", ["misaligned-offset"]),
        ("std140", "float a[2]; mat3 m; vec3 v; float z;", []),
    ],
)
def test_a_layout_from_another_language(packing, members, codes):
    module = gpulayout.parse(f"layout({packing}) uniform U {{ {members} }};", "glsl").module
    assert [finding.code for finding in check_webgpu(module, False)] == codes


def test_a_shared_struct_is_reported_once():
    structs = "".join(f"struct D{n + 1} {{ a: D{n}, b: D{n} }}" for n in range(40))
    (finding,) = check("d: D40", "storage", before=structs + "struct D0 { @align(8) x: bool }")
    assert finding.path == "d" + ".a" * 40 + ".x"
