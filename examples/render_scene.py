"""Packs a uniform block from Python values and renders it with no window.

Usage: python examples/render_scene.py [OUTPUT.png]
"""

import sys
from pathlib import Path

import moderngl
import numpy as np
from PIL import Image

import gpulayout

HERE = Path(__file__).parent
SIZE = (512, 512)
FULL_SCREEN_TRIANGLE = """#version 430
out vec2 screen;
void main() {
    screen = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
    gl_Position = vec4(screen, 0.0, 1.0);
}
"""


def main(output="scene.png"):
    scene = gpulayout.load(HERE / "scene.glsl").blocks["Scene"]
    cos, sin = np.cos(0.5), np.sin(0.5)
    data = scene.pack(
        {
            "spin": np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]),
            "bands": [1.0, 0.25, 0.7, 0.1],
            "shiny": True,
            "lens": [[1.2, 0, 0], [0, 1.2, 0]],
            "lights": [
                {"position": (-4, 1, 2), "power": 0.9, "color": (1.0, 0.3, 0.1)},
                {"position": (4, 1, 2), "power": 0.9, "color": (0.1, 0.4, 1.0)},
                {"position": (0, -4, 1.5), "power": 0.4, "color": (0.2, 1.0, 0.3)},
            ],
        }
    )

    # EGL needs no display. Elsewhere the default back end is already headless.
    backend = {"backend": "egl"} if sys.platform == "linux" else {}
    gl = moderngl.create_context(standalone=True, require=430, **backend)
    parts = [(HERE / name).read_text(encoding="utf-8") for name in ("scene.glsl", "scene.frag")]
    program = gl.program(FULL_SCREEN_TRIANGLE, "\n".join(["#version 430", *parts]))
    gl.buffer(data).bind_to_uniform_block(scene.binding)
    target = gl.simple_framebuffer(SIZE)
    target.use()
    gl.vertex_array(program, []).render(vertices=3)

    picture = Image.frombytes("RGB", SIZE, target.read())
    picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM).save(output)
    print(f"wrote {output}")


if __name__ == "__main__":
    main(*sys.argv[1:])
