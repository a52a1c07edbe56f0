"""Types as GLSL, written without the product's help, and a shader that reads them back."""

import numpy as np

from gpulayout import Array, Matrix, Struct, Vector
from tests.support.random_types import structs_in

VULKAN_HEADER = """#version 460
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
"""

_SCALARS = {"f32": "float", "f64": "double", "i32": "int", "u32": "uint", "bool": "bool"}
_PREFIXES = {"f32": "", "f64": "d", "i32": "i", "u32": "u", "bool": "b"}
_SIZED = {"f": "float", "i": "int", "u": "uint"}


def declaration(type_, name):
    while isinstance(type_, Array):
        name, type_ = f"{name}[{type_.length or ''}]", type_.element
    if isinstance(type_, Struct):
        return f"{type_.name} {name}"
    scalar = type_.scalar
    prefix = _PREFIXES.get(scalar, scalar)
    if isinstance(type_, Matrix):
        return f"{prefix}mat{type_.columns}x{type_.rows} {name}"
    if isinstance(type_, Vector):
        return f"{prefix}vec{type_.length} {name}"
    return f"{_SCALARS.get(scalar) or f'{_SIZED[scalar[0]]}{scalar[1:]}_t'} {name}"


def _body(struct):
    majorness = {None: "", True: "layout(row_major) ", False: "layout(column_major) "}
    return " ".join(
        f"{majorness[member.row_major]}{declaration(member.type, member.name)};"
        for member in struct.members
    )


def block_source(block, qualifiers, storage="buffer", instance="data"):
    """A block and the structs that it needs."""
    lines = [f"struct {struct.name} {{ {_body(struct)} }};" for struct in structs_in(block)]
    lines.append(f"layout({qualifiers}) {storage} {block.name} {{ {_body(block)} }} {instance};")
    return "\n".join(lines) + "\n"


def read_on_gpu(gl, declarations, expressions, data, uniform=False):
    """What a compute shader reads for each expression, with `data` bound at 0."""
    stores = "\n".join(f"seen[{i}] = double({text});" for i, text in enumerate(expressions))
    program = gl.compute_shader(
        f"#version 450\nlayout(local_size_x = 1) in;\n{declarations}\n"
        "layout(std430, binding = 1) buffer Seen { double seen[]; };\n"
        f"void main() {{\n{stores}\n}}"
    )
    source, seen = gl.buffer(data), gl.buffer(reserve=8 * len(expressions))
    (source.bind_to_uniform_block if uniform else source.bind_to_storage_buffer)(0)
    seen.bind_to_storage_buffer(1)
    program.run()
    gl.memory_barrier()
    values = np.frombuffer(seen.read(), "<f8").tolist()
    for item in (program, source, seen):
        item.release()
    return values
