"""Runs one wgpu compute pass on buffers laid out from the WGSL text, and prints the result.

Usage: python examples/wgpu_bodies.py
"""

from pathlib import Path

import numpy as np
import wgpu

import gpulayout

SOURCE = Path(__file__).with_name("bodies.wgsl")
COUNT = 1000
QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])


def main():
    blocks = gpulayout.load(SOURCE).blocks
    tick, bodies = blocks["tick"], blocks["bodies"]
    items = {
        "position": np.arange(COUNT)[:, None] * (1, 0, 0),
        "velocity": np.tile((6, 8, 0), (COUNT, 1)),
        "travelled": np.zeros(COUNT),
    }

    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    uniforms = device.create_buffer_with_data(
        data=tick.pack({"dt": 0.5, "turn": QUARTER_TURN}), usage="UNIFORM"
    )
    storage = device.create_buffer_with_data(
        data=bodies.pack({"moved": 0, "items": items}), usage="STORAGE|COPY_SRC"
    )
    module = device.create_shader_module(code=SOURCE.read_text(encoding="utf-8"))
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
    group = device.create_bind_group(
        layout=pipeline.get_bind_group_layout(bodies.set),
        entries=[
            {"binding": tick.binding, "resource": {"buffer": uniforms}},
            {"binding": bodies.binding, "resource": {"buffer": storage}},
        ],
    )

    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(bodies.set, group)
    compute.dispatch_workgroups(-(-COUNT // 64))
    compute.end()
    device.queue.submit([encoder.finish()])

    result = bodies.unpack(device.queue.read_buffer(storage))
    print(f"moved {result['moved']} bodies; the last is {result['items'][-1]}")


if __name__ == "__main__":
    main()
