"""Flattening a 100 KB module. Run: python -m benchmarks.flattening"""

import random

from benchmarks.corpus import FOLDER
from benchmarks.timing import GPULAYOUT, best_times, quietly, report
from tests.support.glsl import VULKAN_HEADER, block_source
from tests.support.random_types import RandomTypes, distinct_values, leaves
from tests.support.tools import compile_glsl

MODULE_BYTES = 100 * 1024
TARGET_SECONDS = 1.0


def shader_text(statements):
    """Nearly every instruction touches a block, and one statement in ten copies a whole member."""
    rng = random.Random(0)
    block = RandomTypes(rng).block(depth=2)
    paths = [path for path, _, _ in leaves(block, distinct_values(block))]
    members = [member.name for member in block.members]
    lines = []
    for number in range(statements):
        path = rng.choice(paths if number % 10 else members)
        path = path.replace("[", "[zero + ", 1)
        lines.append(f"data[{number}].{path} = data[zero].{path};")
    declaration = block_source(block, "scalar, binding = 0", "buffer", f"data[{statements}]")
    body = "\n".join(["void main() { int zero = int(gl_WorkGroupID.x);", *lines, "}"])
    return VULKAN_HEADER + declaration + body


def big_module():
    statements = 100
    while len(module := compile_glsl(shader_text(statements))) < MODULE_BYTES:
        statements += statements // 20
    return module


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    source, output = FOLDER / "big.spv", FOLDER / "flat.spv"
    size = source.write_bytes(big_module())
    ours, theirs = best_times(
        lambda: quietly(GPULAYOUT, "flatten", source, "-o", output),
        lambda: quietly("spirv-opt", "--scalar-block-layout", "-O", source, "-o", FOLDER / "o.spv"),
    )
    quietly("spirv-val", "--target-env", "vulkan1.2", output)
    report(f"flatten, {size:,} bytes, against its time limit", ours, TARGET_SECONDS, 1.0)
    print(f"spirv-opt -O takes {theirs:.3g} s, ratio {ours / theirs:.3f}")
