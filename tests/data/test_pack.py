import struct

import pytest

import gpulayout
from gpulayout import Array, DataError, Matrix, Member, Pointer, Scalar, Struct, Vector
from tests.support import CASES


def block(rules="std430", **members):
    return gpulayout.block(Struct("S", members), rules)


@pytest.mark.parametrize(
    ("scalar", "code", "value"),
    [
        ("i8", "b", -128),
        ("u8", "B", 255),
        ("i16", "h", -2),
        ("u16", "H", 65535),
        ("f16", "e", 1.5),
        ("i64", "q", -(2**63)),
        ("u64", "Q", 2**64 - 1),
        ("f64", "d", 0.1),
        ("bool", "I", True),
    ],
)
def test_each_scalar(scalar, code, value):
    one = block(x=Scalar(scalar))
    assert one.pack({"x": value}) == struct.pack(f"<{code}", value)
    assert one.unpack(struct.pack(f"<{code}", value)) == {"x": value}


def test_an_address_is_a_64_bit_integer():
    assert block(next=Pointer()).pack({"next": 2**40}) == struct.pack("<Q", 2**40)


def test_a_matrix_is_row_then_column_whatever_its_majorness():
    rows = [[1, 2], [3, 4], [5, 6]]
    by_column = block(m=Matrix("f32", 2, 3))
    assert by_column.pack({"m": rows}) == struct.pack("<3f4x3f4x", 1, 3, 5, 2, 4, 6)
    by_row = block(m=Matrix("f32", 2, 3, row_major=True))
    assert by_row.pack({"m": rows}) == struct.pack("<6f", 1, 2, 3, 4, 5, 6)
    assert by_row.pack({"m": [[1, 3, 5], [2, 4, 6]]}, transposed=True) == by_row.pack({"m": rows})


def test_a_flat_matrix_needs_its_order_stated():
    square = block(m=Matrix("f32", 2, 2))
    with pytest.raises(DataError, match=r"m: .*flat.*transposed"):
        square.pack({"m": [1, 2, 3, 4]})
    assert square.pack({"m": [1, 2, 3, 4]}, transposed=False) == struct.pack("<4f", 1, 3, 2, 4)
    assert square.pack({"m": [1, 2, 3, 4]}, transposed=True) == struct.pack("<4f", 1, 2, 3, 4)


def test_a_runtime_array_takes_as_many_bytes_as_it_has_elements():
    fire = gpulayout.load(CASES / "08-runtime-array-header.comp").blocks[0]
    values = {"alive": 2, "embers": [{"glow": [1, 2, 3, 4], "heat": heat} for heat in (5, 6)]}
    data = fire.pack(values)
    assert data == struct.pack("<I12x5f12x5f12x", 2, 1, 2, 3, 4, 5, 1, 2, 3, 4, 6)
    assert fire.unpack(data) == values


def test_bitfields():
    members = [Member("a", Scalar("u32"), bit_width=3), Member("b", Scalar("i32"), bit_width=4)]
    bits = gpulayout.block(Struct("S", members), "d3d-structured")
    assert bits.pack({"a": 5, "b": -2}) == struct.pack("<I", 0b1110_101)
    assert bits.unpack(struct.pack("<I", 0b1110_101)) == {"a": 5, "b": -2}


def test_pack_into_writes_zero_padding_and_nothing_outside():
    buffer = bytearray(b"\xff" * 40)
    block("std140", a=Array(Scalar("u32"), 2)).pack_into(buffer, {"a": [1, 2]}, offset=4)
    assert buffer == b"\xff" * 4 + struct.pack("<I12xI12x", 1, 2) + b"\xff" * 4


def test_a_failed_write_leaves_the_buffer_alone():
    buffer = bytearray(b"\xff" * 32)
    with pytest.raises(DataError, match="v: "):
        block(a=Scalar("f32"), v=Vector("f32", 3)).pack_into(buffer, {"a": 1, "v": (1, 2)})
    assert buffer == b"\xff" * 32


def test_overlapping_members_are_refused():
    road = gpulayout.load(CASES / "15-spec-const-array.comp", spec={3: 5}).blocks[0]
    with pytest.raises(gpulayout.LayoutError, match="cars: it overlaps lanes"):
        road.pack({"lanes": [(0, 0)] * 5, "cars": 1})
