"""Makes seeded shaders like an engine's: a few blocks, a texture, and a body that uses them."""

import random
import subprocess
from pathlib import Path

from tests.support import ROOT
from tests.support.glsl import block_source
from tests.support.random_types import RandomTypes, distinct_values, leaves

FOLDER = ROOT / "build" / "benchmarks"


def shader_text(seed):
    rng = random.Random(seed)
    types = RandomTypes(rng)
    declarations, reads = [], []
    for binding, (rules, storage) in enumerate([("std140", "uniform"), ("std430", "buffer")] * 2):
        block = types.block(depth=2)
        name = f"data{binding}"
        declarations.append(block_source(block, f"{rules}, binding = {binding}", storage, name))
        paths = [path for path, _, _ in leaves(block, distinct_values(block))]
        reads += [f"    sum = sum * 0.5 + float({name}.{rng.choice(paths)});" for _ in range(3)]
    return "\n".join(
        [
            "#version 450",
            *declarations,
            "layout(binding = 4) uniform sampler2D albedo;",
            "layout(location = 0) in vec2 uv;",
            "layout(location = 0) out vec4 color;",
            "void main() {\n    float sum = 0.0;",
            *reads,
            "    color = texture(albedo, uv) * sum;\n}\n",
        ]
    )


def glsl_folder(count=1000):
    folder = FOLDER / "glsl"
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        (folder / f"{seed:04}.frag").write_text(shader_text(seed), encoding="utf-8")
    return folder


def spirv_folder(count=1000):
    """Compiling takes minutes, so modules that are already there are kept."""
    folder = FOLDER / "spirv"
    folder.mkdir(parents=True, exist_ok=True)
    for source in sorted(glsl_folder(count).glob("*.frag")):
        module = folder / f"{source.stem}.spv"
        if not module.exists():
            command = ["glslangValidator", "-V", "--target-env", "vulkan1.1", source, "-o", module]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder


def files_below(folder, pattern):
    return sorted(Path(folder).rglob(pattern))
