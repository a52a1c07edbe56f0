"""Runs a particle simulation in a moderngl compute shader, and saves a picture of the result.

Both blocks are `shared`, so only the driver knows their offsets, and it is asked.

Usage: python examples/simulate_swarm.py [OUTPUT.png]
"""

import sys
from pathlib import Path

import moderngl
import numpy as np
from PIL import Image

import gpulayout

COUNT, STEPS, PIXELS = 64 * 1024, 60, 512
WORLD = {
    "dt": 0.05,
    "drag": 0.25,
    "stars": [
        {"position": (-0.5, 0.0), "mass": 0.12, "color": (1.0, 0.35, 0.1)},
        {"position": (0.5, 0.0), "mass": 0.12, "color": (0.1, 0.45, 1.0)},
    ],
}


def scatter():
    """One array for each member of Particle."""
    position = np.random.default_rng(1).uniform(-1, 1, (COUNT, 2))
    swirl = 0.25 * position[:, ::-1] * (-1, 1)
    return {"position": position, "velocity": swirl, "color": np.zeros((COUNT, 3))}


def draw(particles):
    x, y = ((particles["position"] * (1, -1) + 1) * PIXELS / 2).astype(int).T
    inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < PIXELS)
    light = np.zeros((PIXELS, PIXELS, 3))
    np.add.at(light, (y[inside], x[inside]), particles["color"][inside])
    return Image.fromarray((255 * (1 - np.exp(-1.5 * light))).astype(np.uint8))


def main(output="swarm.png"):
    # EGL needs no display. Elsewhere the default back end is already headless.
    backend = {"backend": "egl"} if sys.platform == "linux" else {}
    gl = moderngl.create_context(standalone=True, require=430, **backend)
    program = gl.compute_shader(Path(__file__).with_name("swarm.comp").read_text(encoding="utf-8"))
    blocks = gpulayout.from_program(program).blocks
    world, swarm = blocks["World"], blocks["Swarm"]

    gl.buffer(world.pack(WORLD)).bind_to_uniform_block(world.binding)
    particles = gl.buffer(swarm.pack({"steps": 0, "particles": scatter()}))
    particles.bind_to_storage_buffer(swarm.binding)
    for _ in range(STEPS):
        program.run(COUNT // 64)
        gl.memory_barrier()

    result = swarm.unpack(particles.read(), columns=True)
    draw(result["particles"]).save(output)
    print(f"wrote {output} after {result['steps']} steps")


if __name__ == "__main__":
    main(*sys.argv[1:])
