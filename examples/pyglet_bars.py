"""Draws bars in pyglet from a uniform block with a float array and a mat3.

Usage: python examples/pyglet_bars.py [OUTPUT.png]

It opens a window, or with a file name saves one frame and ends.
"""

import math
import sys

import pyglet

import gpulayout

VERTEX = """#version 330 core
in vec2 corner;
out vec2 screen;
void main() {
    screen = corner;
    gl_Position = vec4(corner, 0.0, 1.0);
}
"""
FRAGMENT = """#version 330 core
layout(std140) uniform Chart { float heights[4]; mat3 to_chart; vec3 colors[4]; };
in vec2 screen;
out vec4 pixel;
void main() {
    vec2 at = (to_chart * vec3(screen, 1.0)).xy;
    int bar = clamp(int(at.x), 0, 3);
    bool inside = at.y < heights[bar] && abs(fract(at.x) - 0.5) < 0.4;
    pixel = vec4(inside ? colors[bar] : vec3(0.1), 1.0);
}
"""


def main(output=None):
    # Only Linux can do without a display.
    pyglet.options.headless = output is not None and sys.platform == "linux"
    from pyglet import gl
    from pyglet.graphics.shader import Shader, ShaderProgram
    from pyglet.graphics.vertexbuffer import BufferObject

    window = pyglet.window.Window(400, 400, visible=output is None)
    program = ShaderProgram(Shader(VERTEX, "vertex"), Shader(FRAGMENT, "fragment"))
    triangle = program.vertex_list(3, gl.GL_TRIANGLES, corner=("f", (-1, -1, 3, -1, -1, 3)))

    chart = gpulayout.from_program(program).blocks["Chart"]
    data = bytearray(chart.size)
    live = chart.view(data)
    live.heights = [0.2, 0.9, 0.4, 0.7]
    live.colors = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)]
    # A pyglet matrix lists its columns, and means here what it means there.
    live.to_chart = pyglet.math.Mat3(2, 0, 0, 0, 0.5, 0, 2, 0.5, 1)
    buffer = BufferObject(chart.size)

    @window.event
    def on_draw():
        buffer.set_data(bytes(data))
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, chart.binding, buffer.id)
        with program:
            triangle.draw(gl.GL_TRIANGLES)

    def bounce(_elapsed):
        live.heights[1] = 0.6 + 0.3 * math.cos(3 * pyglet.clock.get_default().time())

    if output is None:
        pyglet.clock.schedule_interval(bounce, 1 / 60)
        pyglet.app.run()
    else:
        on_draw()
        pyglet.image.get_buffer_manager().get_color_buffer().save(output)
        print(f"wrote {output}")


if __name__ == "__main__":
    main(*sys.argv[1:])
