"""Layouts that come from a live driver, judged by what a shader then reads."""

import ctypes
import random

import moderngl
import numpy as np
import pytest

import gpulayout
from gpulayout.drivers.gl_calls import live_program
from gpulayout.drivers.gl_queries import query_blocks
from tests.support.glsl import block_source, read_on_gpu
from tests.support.gpu import pyglet_window, restoring
from tests.support.random_types import OPENGL, RandomTypes, distinct_values, leaves

STRUCTS = "struct S { float a; vec3 b[2]; }; struct T { S s[1]; float z; };"


def reader(declarations, expressions):
    stores = "\n".join(f"seen[{i}] = double({text});" for i, text in enumerate(expressions))
    return (
        f"#version 450\nlayout(local_size_x = 1) in;\n{declarations}\n"
        "layout(std430, binding = 1) buffer Seen { double seen[]; };\n"
        f"void main() {{\n{stores}\n}}"
    )


def ask(gl, declarations, *expressions):
    program = gl.compute_shader(reader(declarations, expressions))
    shader = gpulayout.from_program(program)
    program.release()
    return shader


def codes(shader):
    return [(item.code, item.subject) for item in shader.findings]


@pytest.mark.parametrize(
    ("packing", "storage"),
    [
        *((packing, "uniform") for packing in ("shared", "packed", "std140")),
        *((packing, "buffer") for packing in ("shared", "packed", "std140", "std430")),
    ],
)
def test_a_shader_reads_back_random_blocks(gl, packing, storage, cases):
    for seed in range(cases(10)):
        types = RandomTypes(random.Random(f"{packing} {storage} {seed}"), OPENGL)
        type_ = types.block(runtime_array=storage == "buffer" and seed % 2 == 0)
        instance, prefix = [("data", "data."), ("", ""), ("data[1]", "data[0].")][seed % 3]
        source = block_source(type_, f"{packing}, binding = 0", storage, instance)
        values = distinct_values(type_)
        paths, _, expected = zip(*leaves(type_, values), strict=True)
        expressions = [prefix + path for path in paths]
        shader = ask(gl, source, *expressions)
        data = bytes(shader.blocks[type_.name].pack(values))
        seen = read_on_gpu(gl, source, expressions, data, uniform=storage == "uniform")
        assert seen == list(expected), source
        assert {item.severity for item in shader.findings} <= {"note"}, source


def test_a_shared_block_is_not_std140(gl):
    source = "layout(shared, binding = 3) uniform B { float a[2]; vec3 v; float z; };"
    block = ask(gl, source, "z").blocks["B"]
    assert (block["a"].stride, block["v"].offset, block["z"].offset) == (4, 16, 28)
    assert (block.kind, block.binding, block.size) == ("uniform", 3, 32)


def test_a_runtime_array_of_arrays_of_structs(gl):
    block = ask(gl, f"{STRUCTS} layout(std430) buffer B {{ bool x; S r[][2]; }};", "x").blocks["B"]
    assert (block["r"].length, block["r"].stride, block["r[0]"].stride) == (None, 96, 48)
    assert (block["r[3][1].b[1]"].offset, block.size, block.size_for(2)) == (384, 16, 208)


def test_the_stride_of_an_array_of_one_is_marked_as_ours(gl):
    shader = ask(gl, f"{STRUCTS} layout(std430) buffer B {{ S top[1]; T t; }};", "t.z")
    assert codes(shader) == [("unstated-stride", "B.t.s")]
    assert shader.blocks["B"]["t.z"].offset == 96


@pytest.mark.parametrize("used", ["x", "z"])
def test_members_that_a_packed_block_hides_are_reported(gl, used):
    shader = ask(gl, "layout(packed) buffer B { float x; mat4 unused; float z; };", used)
    block = shader.blocks["B"]
    assert codes(shader) == [("unlisted-bytes", "B")]
    assert [(part.path, part.offset) for part in block.members.values()] == [
        (used, 80 * (used == "z"))
    ]
    assert block.size == 96


def test_a_block_array_is_one_block(gl):
    shader = ask(gl, "layout(shared, binding = 2) uniform B { float x; } b[2][3];", "b[1][2].x")
    block = shader.blocks["B"]
    assert (block.info.dimensions, block.count, block.binding, codes(shader)) == ((2, 3), 6, 2, [])


def test_a_block_array_with_no_run_of_bindings_has_none(gl):
    shader = ask(gl, "layout(packed, binding = 2) uniform B { float x; } b[3];", "b[1].x")
    assert shader.blocks["B"].binding is None
    assert codes(shader) == [("scattered-bindings", "B")]


def test_the_queries_of_opengl_3_give_the_same_uniform_blocks(gl):
    source = f"{STRUCTS} uniform B {{ T t[2]; layout(row_major) mat2x3 m[2]; bvec2 b; }} d[2];"
    live = live_program(program := gl.compute_shader(reader(source, ["d[1].b.x"])))
    old = query_blocks(live._replace(has_interface_queries=False))
    assert [block.name for block in old] == ["B[0]", "B[1]"]
    assert old == [block for block in query_blocks(live) if block.kind == "uniform"]
    program.release()


def test_a_moderngl_drawing_program(gl):
    program = gl.program(
        "#version 330\nuniform A { mat3 m; }; void main() { gl_Position = m[1].xyzz; }",
        "#version 330\nuniform B { vec4 c; }; uniform int k; out vec4 o; void main() { o = c; }",
    )
    program["B"].binding = 5
    blocks = gpulayout.from_program(program).blocks
    assert {block.name: (block.binding, block.size) for block in blocks} == {
        "A": (0, 48),
        "B": (5, 16),
    }
    assert gl.error == "GL_NO_ERROR"


def test_a_pyglet_compute_shader_reads_what_we_pack(gl):
    source = "layout(shared, binding = 0) buffer B { float heights[4]; mat3 skew; };"
    values = {"heights": [1, 2, 3, 4], "skew": np.arange(9.0).reshape(3, 3)}
    with pyglet_window(gl):
        from pyglet import gl as api
        from pyglet.graphics.shader import ComputeShaderProgram
        from pyglet.graphics.vertexbuffer import BufferObject

        program = ComputeShaderProgram(reader(source, ["heights[2]", "skew[2][1]"]))
        data = bytes(gpulayout.from_program(program).blocks["B"].pack(values))
        buffers = [BufferObject(len(data)), BufferObject(16)]
        buffers[0].set_data(data)
        for binding, buffer in enumerate(buffers):
            api.glBindBufferBase(api.GL_SHADER_STORAGE_BUFFER, binding, buffer.id)
        program.use()
        program.dispatch(1, 1, 1)
        seen = (ctypes.c_double * 2)()
        api.glGetBufferSubData(api.GL_SHADER_STORAGE_BUFFER, 0, 16, seen)
        for item in (program, *buffers):
            item.delete()
        with pytest.raises(gpulayout.ToolError, match="has been released"):
            gpulayout.from_program(program)
    assert list(seen) == [3, 5]
    assert "Seen" in ask(gl, "", "1").blocks


def test_a_released_program_is_refused(gl):
    program = gl.compute_shader(reader("", ["1"]))
    program.release()
    with pytest.raises(gpulayout.ToolError, match="has been released"):
        gpulayout.from_program(program)


def test_another_contexts_program_is_never_read_in_its_place(gl):
    with restoring(gl):
        contexts, programs = [], []
        for name in "AB":
            contexts.append(moderngl.create_context(standalone=True, backend="egl", require=430))
            source = reader(f"uniform {name} {{ float x; }};", ["x"])
            programs.append(contexts[-1].compute_shader(source))
        assert programs[0].glo == programs[1].glo
        assert "B" in gpulayout.from_program(programs[1]).blocks
        with pytest.raises(gpulayout.ToolError, match="not in the current OpenGL context"):
            gpulayout.from_program(programs[0])
        for context in contexts:
            context.release()
    assert "Seen" in ask(gl, "", "1").blocks


def test_what_is_no_program_is_refused():
    with pytest.raises(gpulayout.UsageError, match="linked moderngl or pyglet program, not str"):
        gpulayout.from_program("#version 450")
