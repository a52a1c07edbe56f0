"""Reading HLSL: its growth with length, and against glslang. Run: python -m benchmarks.hlsl"""

import tempfile
import time
from pathlib import Path

import gpulayout
from benchmarks.timing import best_times, quietly, report

TEN_LINES = """static const uint N@ = 2 + 1;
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


def source(lines):
    return "".join(TEN_LINES.replace("@", str(number)) for number in range(lines // 10))


def cpu_time(text):
    times = []
    for _ in range(3):
        start = time.process_time()
        gpulayout.parse(text, "hlsl")
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    short, long = cpu_time(source(10_000)), cpu_time(source(40_000))
    report("CPU time for 10,000 lines, against half a second", short, 0.5, 1)
    report("40,000 lines, against four times 10,000", long, 4 * short, 1.25)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.hlsl")
        path.write_text(source(10_000) + "void main() {}\n")
        command = "glslangValidator", "-D", "-V", "-S", "comp", "-e", "main", "-o", f"{path}.spv"
        ours, theirs = best_times(
            lambda: gpulayout.load(path), lambda: quietly(*command, path, check=False), rounds=2
        )
    report("10,000 lines, against glslang", ours, theirs, 1)
