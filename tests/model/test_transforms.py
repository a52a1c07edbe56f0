import pickle

import pytest

from gpulayout import (
    Array,
    LayoutError,
    LimitError,
    Matrix,
    Member,
    Opaque,
    Scalar,
    Struct,
    Vector,
    lay_out,
    transforms,
)
from tests.support.random_types import doubling_struct

F, V3 = Scalar("f32"), Vector("f32", 3)
TEXTURE = Opaque("texture", "2d", "f32", arrayed=True)


def test_channel_type_keeps_arrays():
    assert transforms.channel_type(Array(Vector("i16", 4), 3)) == Array(Scalar("i16"), 3)
    assert transforms.channel_type(Matrix("f64", 2, 3)) == Scalar("f64")


def test_vector_length_changes_through_arrays():
    widened = transforms.with_vector_length(Array(Array(F, 2)), 3)
    assert widened == Array(Array(V3, 2))
    assert transforms.with_vector_length(V3, 1) == F


def test_transposing_keeps_the_bytes_in_place():
    matrix = Matrix("f32", 2, 3, row_major=False)
    flipped = transforms.transpose(matrix)
    assert flipped == Matrix("f32", 3, 2, row_major=True)
    assert lay_out(flipped, "std430").size == lay_out(matrix, "std430").size == 32
    assert transforms.transpose(Matrix("f32", 2, 3)) == Matrix("f32", 3, 2)


def test_16_bit_and_back():
    wide = Struct("S", {"a": Array(V3, 2), "b": Scalar("u32"), "c": Scalar("f64")})
    narrow = transforms.to_16_bit(wide)
    expected = {"a": Array(Vector("f16", 3), 2), "b": Scalar("u16"), "c": Scalar("f64")}
    assert narrow == Struct("S", expected)
    assert transforms.to_32_bit(narrow) == wide


def test_texture_to_sampler_and_back():
    sampler = transforms.texture_to_sampler(TEXTURE, shadow=True)
    assert sampler == Opaque("combined_sampler", "2d", "f32", arrayed=True, shadow=True)
    assert transforms.sampler_to_texture(Array(sampler, 2)) == Array(TEXTURE, 2)


def test_a_transform_refuses_the_wrong_kind():
    with pytest.raises(LayoutError, match="expected a matrix"):
        transforms.transpose(V3)


def test_stripping_drops_all_placement():
    matrix = Matrix("f32", 2, 2)
    placed = Struct("S", [Member("m", matrix, 16, 16, 64, True), Member("b", Scalar("bool"))])
    bare = Struct("S", {"m": matrix, "b": Scalar("bool")})
    assert transforms.strip_layout(placed) == bare
    assert transforms.strip_layout(lay_out(placed, "std140")) == bare


def test_component_count():
    struct = Struct("S", {"m": Matrix("f32", 3, 3), "v": Array(V3, 2), "t": TEXTURE})
    assert transforms.component_count(struct) == 15
    assert transforms.component_count(transforms.to_16_bit(doubling_struct())) == 2**40


def test_handles_count_through_arrays_and_structs_but_not_blocks():
    members = {
        "samplers": Array(Opaque("combined_sampler"), 3),
        "lone": Opaque("sampler"),
        "texture": TEXTURE,
        "images": Array(Array(Opaque("image"), 2), 3),
    }
    counts = (transforms.sampler_count, transforms.texture_count, transforms.image_count)
    assert [count(Array(Struct("S", members), 2)) for count in counts] == [8, 2, 12]
    assert [count(Struct("B", members, interface=True)) for count in counts] == [0, 0, 0]


def test_values_are_immutable_and_survive_pickling():
    struct = Struct("S", {"a": Array(V3, 2)}, interface=True)
    layout = lay_out(struct, "std140")
    assert pickle.loads(pickle.dumps((struct, layout))) == (struct, layout)
    for value in (struct, layout):
        with pytest.raises(AttributeError):
            value.name = "T"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Scalar("float"), "'float' is not the name of a scalar"),
        (lambda: Array(F, -1), "length must be an integer of at least 0"),
        (lambda: Member("a", F, align=12), "not a power of two"),
        (lambda: Struct("S", {"a": "f32"}), "'f32' is not a type"),
    ],
)
def test_a_malformed_type_is_refused(build, message):
    with pytest.raises(LayoutError, match=message):
        build()


def test_nesting_has_a_limit():
    with pytest.raises(LimitError, match="MAX_NESTING"):
        doubling_struct(200)
