"""Reads every .wgsl file below a folder, and lists what is refused.

Run: python tools/wgsl_corpus.py FOLDER
"""

import argparse
from pathlib import Path

import gpulayout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    files = sorted(arguments.folder.rglob("*.wgsl"))
    clean = blocks = 0
    for path in files:
        try:
            shader = gpulayout.load(path)
        except gpulayout.GpuLayoutError as error:
            print(error)
            continue
        for finding in shader.findings:
            print(finding)
        clean += not shader.findings
        blocks += len(shader.blocks)
    print(f"{clean} of {len(files)} files read with no finding; {blocks} blocks")


if __name__ == "__main__":
    main()
