"""decode against NumPy's own writers, and its time and peak memory on a large dump.

Usage: python -m benchmarks.decoding [MEGABYTES]
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import GPULAYOUT, best_times, quietly, report, time_and_memory

SHADER = """
struct Particle { vec3 pos; float mass; vec3 vel; mat3 spin; uint id; };
layout(std430) buffer Swarm { Particle particles[]; };
"""
# NumPy runs in processes of its own, because a child's peak memory starts from its parent's.
WRITE_DUMP = """
import sys, numpy as np
words = np.random.default_rng(0).normal(size=(10**6 // 96, 24)).astype("<f4")
words.view("<u4")[:, 20] = np.arange(len(words))
with open(sys.argv[1], "wb") as file:
    for _ in range(int(sys.argv[2])):
        words.tofile(file)
"""
SAVETXT = """
import os, sys, numpy as np
words = np.fromfile(sys.argv[1], "<f4").reshape(-1, 24)
used = [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18, 20]
np.savetxt(os.devnull, words[:, used], "%.9g", ",")
"""


def main(megabytes="1000"):
    with tempfile.TemporaryDirectory() as folder:
        shader, dump = Path(folder, "swarm.comp"), Path(folder, "dump.bin")
        shader.write_text(SHADER)
        decode = (GPULAYOUT, "decode", shader, dump, "-o", os.devnull, "--format")

        quietly(sys.executable, "-c", WRITE_DUMP, dump, "20")
        times = best_times(
            lambda: quietly(*decode, "csv"),
            lambda: quietly(sys.executable, "-c", SAVETXT, dump),
            rounds=2,
        )
        report("20 MB to CSV, against numpy.savetxt", *times, target=1.0)

        quietly(sys.executable, "-c", WRITE_DUMP, dump, megabytes)
        for form in ("npy", "json"):
            seconds, memory = time_and_memory(*decode, form)
            print(f"{megabytes} MB to {form}: {seconds:.1f} s of CPU and {memory:.0f} MiB")


if __name__ == "__main__":
    main(*sys.argv[1:])
