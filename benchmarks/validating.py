"""Validation speed, against spirv-val. Run: python -m benchmarks.validating --spirv-val PATH"""

import argparse

from benchmarks.corpus import files_below, spirv_folder
from benchmarks.timing import GPULAYOUT, best_times, quietly, report

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--spirv-val",
        default="spirv-val",
        metavar="PATH",
        help="a release that takes a folder, such as conda-forge's",
    )
    parser.add_argument("--spirv", metavar="FOLDER", help="valid modules; made if not given")
    arguments = parser.parse_args()
    folder = arguments.spirv or spirv_folder()
    ours, theirs = best_times(
        lambda: quietly(GPULAYOUT, "validate", "--target-env", "vulkan1.3", folder),
        lambda: quietly(arguments.spirv_val, "--target-env", "vulkan1.3", folder),
    )
    report(f"validate, {len(files_below(folder, '*.spv'))} modules", ours, theirs, 1.5)
