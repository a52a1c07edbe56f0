"""Reading HLSL and WGSL, and its growth with length. Run: python -m benchmarks.text_readers"""

import tempfile
from functools import partial
from pathlib import Path

import gpulayout
from benchmarks.timing import best_times, quietly, report

HLSL_LINES = """static const uint N@ = 2 + 1;
struct S@ {
    float3 position : POSITION; float radius;
    row_major float4x4 transform;
    uint flags[N@];
};
cbuffer B@ : register(b@) { S@ item@; float2 scale@; };
StructuredBuffer<S@> items@ : register(t@, space1);
float4 f@(float4 p : SV_Position) {
    return mul(item@.transform, p) * items@[0].radius + float4(scale@, 0, 1); }
"""


def hlsl_shader(lines):
    return "".join(HLSL_LINES.replace("@", str(number)) for number in range(lines // 10))


def wgsl_shader(lines):
    """Ten lines at a time: constants, a struct, its buffers and a function."""
    return "".join(
        f"const N{n} = {n % 7 + 1}u * 2 + (1 << 2);\n"
        f"struct S{n} {{ view: mat4x4<f32>, eye: vec3<f32>, time: f32,\n"
        f"  @align(16) ids: array<vec4<u32>, N{n}>, @size(16) count: u32 }}\n"
        f"@group(0) @binding({2 * n}) var<uniform> in{n}: S{n};\n"
        f"@group(0) @binding({2 * n + 1}) var<storage, read_write> s{n}: array<S{n}>;\n"
        f"fn shade{n}(p: vec3<f32>, i: u32) -> vec4<f32> {{ // a comment\n"
        f"  let d = normalize(p - in{n}.eye) * (1.0 + sin(in{n}.time * 0.5));\n"
        f"  if (i < in{n}.count) {{ s{n}[i].time += dot(d, d) / 3.0; }}\n"
        f"  return in{n}.view * vec4<f32>(d.x, d.y, max(d.z, 0.0), 1.0);\n"
        "}\n"
        for n in range(lines // 10)
    )


def wgsl_members(lines):
    """Nothing but declarations: a member on each line."""
    body = "".join(f"  m{n}: array<vec4<f32>, {n + 1}>,\n" for n in range(17))
    return "".join(
        f"struct S{n} {{\n{body}}}\n@group(0) @binding({n}) var<uniform> in{n}: S{n};\n"
        for n in range(lines // 20)
    )


def read(text, language):
    assert not gpulayout.parse(text, language).findings


def time_growth(work, make, language):
    short, long = best_times(*(partial(read, make(lines), language) for lines in (10_000, 40_000)))
    report(f"{work}, 10,000 lines against half a second", short, 0.5, 1)
    report(f"{work}, 40,000 lines against four times 10,000", long, 4 * short, 1.25)


def time_against_glslang():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.hlsl")
        path.write_text(hlsl_shader(10_000) + "void main() {}\n")
        command = "glslangValidator", "-D", "-V", "-S", "comp", "-e", "main", "-o", f"{path}.spv"
        ours, theirs = best_times(
            lambda: gpulayout.load(path), lambda: quietly(*command, path, check=False), rounds=2
        )
    report("HLSL, 10,000 lines against glslang", ours, theirs, 1)


if __name__ == "__main__":
    time_growth("HLSL", hlsl_shader, "hlsl")
    time_growth("WGSL", wgsl_shader, "wgsl")
    time_growth("WGSL members", wgsl_members, "wgsl")
    time_against_glslang()
