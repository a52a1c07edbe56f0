"""CPU time to read 10,000 lines of WGSL, and how it grows. Run: python -m benchmarks.wgsl"""

import time

import gpulayout


def shader(lines):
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


def members(lines):
    """Nothing but declarations: a member on each line."""
    body = "".join(f"  m{n}: array<vec4<f32>, {n + 1}>,\n" for n in range(17))
    return "".join(
        f"struct S{n} {{\n{body}}}\n@group(0) @binding({n}) var<uniform> in{n}: S{n};\n"
        for n in range(lines // 20)
    )


def cpu_seconds(text):
    times = []
    for _ in range(5):
        start = time.process_time()
        assert not gpulayout.parse(text, "wgsl").findings
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    for make in (shader, members):
        small, large = cpu_seconds(make(10_000)), cpu_seconds(make(40_000))
        verdict = "met" if small < 0.5 else "MISSED"
        print(f"{make.__name__}: {small:.2f} s, 0.5 {verdict}; 40,000 lines: {large / small:.1f}x")
