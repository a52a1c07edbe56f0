"""Reading speed, against spirv-cross and glslang. Run: python -m benchmarks.reading"""

import argparse
import sys

import gpulayout
from benchmarks.corpus import files_below, glsl_folder, spirv_folder
from benchmarks.timing import GPULAYOUT, best_times, quietly, report
from tests.support import ROOT


def spirv(folder):
    modules = files_below(folder, "*.spv")
    ours, theirs = best_times(
        lambda: quietly(GPULAYOUT, "show", "--json", *modules, check=False),
        lambda: [quietly("spirv-cross", module, "--reflect", check=False) for module in modules],
        rounds=3,
    )
    size = sum(module.stat().st_size for module in modules) // len(modules)
    report(f"show --json, {len(modules)} modules of {size} bytes", ours, theirs, 0.3)


def glsl(folder):
    shaders = [
        path for suffix in ("vert", "frag", "comp") for path in files_below(folder, f"*.{suffix}")
    ][:50]
    ours, theirs = best_times(
        lambda: [gpulayout.load(shader) for shader in shaders],
        lambda: [
            quietly("glslangValidator", "-V", shader, "-o", "/dev/null", check=False)
            for shader in shaders
        ],
        rounds=2,
    )
    report(f"reading {len(shaders)} GLSL files", ours, theirs, 0.1)


def start_up():
    ours, packages, usable = best_times(
        lambda: quietly(GPULAYOUT, "show", ROOT / "examples" / "scene.glsl"),
        lambda: quietly(sys.executable, "-c", "import click, rich"),
        lambda: quietly(sys.executable, "-c", "import click, rich.console"),
        rounds=20,
    )
    report("show on one file, against `import click, rich`", ours, packages, 2)
    report("show on one file, against `import click, rich.console`", ours, usable, 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spirv", metavar="FOLDER", help="modules to read; made if not given")
    parser.add_argument("--glsl", metavar="FOLDER", help="shaders to read; made if not given")
    arguments = parser.parse_args()
    spirv(arguments.spirv or spirv_folder())
    glsl(arguments.glsl or glsl_folder())
    start_up()
