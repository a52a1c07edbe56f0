import struct

import numpy as np
import pytest

import gpulayout
from gpulayout import Array, DataError, NotFoundError, Vector

FRAME = gpulayout.parse(
    """
    struct Light { vec3 pos; uint kind; };
    layout(std140) uniform Frame { mat3 m; float changed; float w[2]; Light lights[2]; };
    """,
    "glsl",
).blocks[0]


@pytest.fixture
def buffer():
    return bytearray(FRAME.size)


def test_arrays_and_matrices_are_strided_views(buffer):
    live = FRAME.view(buffer)
    live.m[0, 1], live.w[1] = 2, 3
    live.lights.kind = [4, 5]
    live.lights[1:].pos += 6
    assert struct.unpack_from("<f", buffer, 16) + struct.unpack_from("<f", buffer, 80) == (2, 3)
    assert struct.unpack_from("<3fI3fI", buffer, 96) == (0, 0, 0, 4, 6, 6, 6, 5)
    assert [light.kind for light in live.lights] == [4, 5]
    assert live["lights[1].pos.y"] == 6
    assert FRAME.view(buffer, transposed=True).m[1, 0] == 2


def test_the_changed_range_counts_from_the_start_of_the_buffer():
    live = FRAME.view(bytearray(256), 100)
    for _ in range(3):
        assert FRAME.changed(live) is None
        live.changed = 1.0
        live.lights[0].pos = (1, 2, 3)
        assert FRAME.changed(live, clear=True) == slice(148, 208)


def test_a_numpy_view_counts_as_changed_while_it_lives(buffer):
    live = FRAME.view(buffer)
    derived = live.w[1:]
    assert FRAME.changed(live, clear=True) == slice(64, 84)
    derived[0] = 1
    del derived
    assert FRAME.changed(live, clear=True) == slice(64, 84)
    assert FRAME.changed(live) is None


@pytest.mark.parametrize(
    ("name", "value"),
    [("kind", -1), ("kind", 2.5), ("pos", (1, 2)), ("pos", (1, 2, 1e39)), ("pos", 1.0)],
)
def test_a_bad_assignment_changes_nothing(buffer, name, value):
    light = FRAME.view(buffer).lights[1]
    for _ in range(3):
        light.pos, light.kind = (7, 8, 9), 10
    with pytest.raises(DataError, match=rf"lights\[1\].{name}"):
        setattr(light, name, value)
    assert struct.unpack_from("<3fI", buffer, 112) == (7, 8, 9, 10)


def test_wrong_names_indices_and_buffers(buffer):
    live = FRAME.view(buffer)
    with pytest.raises(NotFoundError, match="did you mean 'lights'"):
        live.light = 1
    with pytest.raises(IndexError, match="lights: index 2 is out of range"):
        live.lights[2]
    with pytest.raises(DataError, match="read-only"):
        FRAME.view(bytes(buffer)).changed = 1.0
    with pytest.raises(DataError, match="128 bytes at offset 0 do not fit a buffer of 127"):
        FRAME.view(buffer[1:])


def test_a_block_that_is_no_struct():
    buffer = bytearray(32)
    points = gpulayout.block(Array(Vector("f32", 3)), "std430").view(buffer)
    points[-1] = (1, 2, 3)
    assert np.asarray(points).tolist() == [[0, 0, 0], [1, 2, 3]]
    point = gpulayout.block(Vector("f32", 3), "std430").view(buffer)
    point[...] = (4, 5, 6)
    assert buffer == struct.pack("<3f4x3f4x", 4, 5, 6, 1, 2, 3)
