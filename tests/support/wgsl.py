"""Writes types as WGSL, and asks wgpu where their parts really are."""

import itertools

import numpy as np

from gpulayout import Array, Matrix, Member, Scalar, Struct, Vector, lay_out
from tests.support.random_types import structs_in

SCALARS = ("f32", "f32", "i32", "u32")


def spell(type_):
    match type_:
        case Scalar():
            return f"atomic<{type_.scalar}>" if type_.atomic else type_.scalar
        case Vector():
            return f"vec{type_.length}<{type_.scalar}>"
        case Matrix():
            return f"mat{type_.columns}x{type_.rows}<{type_.scalar}>"
        case Array():
            return f"array<{spell(type_.element)}{f', {type_.length}' if type_.length else ''}>"
    return type_.name


def declarations(type_):
    """Every struct in a type, outermost first."""
    lines = []
    for struct in reversed(structs_in(Struct("", {"all": type_}))):
        members = [
            f"{f'@align({m.align}) ' if m.align else ''}{f'@size({m.size}) ' if m.size else ''}"
            f"{m.name}: {spell(m.type)}"
            for m in struct.members
        ]
        lines.append(f"struct {struct.name} {{ {', '.join(members)} }}\n")
    return "".join(lines)


def with_attributes(type_, rng, share=0.2):
    """The same type, with a legal @align or @size on some members."""
    if isinstance(type_, Array):
        return Array(with_attributes(type_.element, rng, share), type_.length)
    if not isinstance(type_, Struct):
        return type_
    members = []
    for member in type_.members:
        inner = with_attributes(member.type, rng, share)
        layout = lay_out(inner, "wgsl")
        align = layout.align * rng.choice((1, 2, 4)) if rng.random() < share else None
        size = layout.size + rng.randint(0, 20) if layout.size and rng.random() < share else None
        members.append(Member(member.name, inner, align=align, size=size))
    return Struct(type_.name, members)


def scalar_paths(type_, path=""):
    """(path, scalar) for the first and last scalar of every part."""
    if isinstance(type_, Struct):
        for member in type_.members:
            yield from scalar_paths(member.type, f"{path}.{member.name}")
    elif isinstance(type_, Array):
        for index in range(min(type_.length or 2, 2)):
            yield from scalar_paths(type_.element, f"{path}[{index}]")
    elif isinstance(type_, Matrix):
        for column, row in itertools.product((0, type_.columns - 1), (0, type_.rows - 1)):
            yield f"{path}[{column}][{row}]", type_.scalar
    elif isinstance(type_, Vector):
        yield f"{path}[{type_.length - 1}]", type_.scalar
    else:
        yield path, type_.scalar


def probe_source(declared, expressions):
    """A shader that writes the value of each u32 expression."""
    body = "".join(f"  probe[{index}] = {each};\n" for index, each in enumerate(expressions))
    return (
        f"{declared}\n@group(0) @binding(1) var<storage, read_write> probe: array<u32>;\n"
        f"@compute @workgroup_size(1) fn main() {{\n{body}}}\n"
    )


def run_probe(device, source, count, data=None):
    """The first `count` words that a probe writes, with `data` at binding 0."""
    module = device.create_shader_module(code=source)
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
    buffers = {1: device.create_buffer(size=4 * count, usage="STORAGE|COPY_SRC")}
    if data is not None:
        buffers[0] = device.create_buffer_with_data(data=data, usage="STORAGE|UNIFORM")
    dispatch(device, pipeline, buffers)
    return np.frombuffer(device.queue.read_buffer(buffers[1]), "<u4").tolist()


def dispatch(device, pipeline, buffers):
    """Runs one workgroup, with each buffer at the binding that is its key."""
    entries = [{"binding": at, "resource": {"buffer": each}} for at, each in buffers.items()]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    work.dispatch_workgroups(1)
    work.end()
    device.queue.submit([encoder.finish()])


def real_offsets(device, declared, paths, size):
    """Where a shader reads each (path, scalar) of the variable `data`."""
    # Each half word holds its own index, raised so that no float is denormal.
    base = 0x0400
    halves = np.arange(base, base + size // 2 + size // 2 % 2, dtype="<u2")
    reads = [
        f"pack2x16float(vec2f(f32(data{path})))" if scalar == "f16" else f"bitcast<u32>(data{path})"
        for path, scalar in paths
    ]
    words = run_probe(device, probe_source(declared, reads), len(reads), halves)
    return [((word & 0xFFFF) - base) * 2 for word in words]
