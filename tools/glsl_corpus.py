"""Compares the GLSL reader with what glslang makes of each shader below some folders.

    python tools/glsl_corpus.py FOLDER... [--glslang PROGRAM] [--sample N] [--cache FOLDER]

Each shader is read with -D VULKAN, as glslang reads it. One that glslang rejects is read too, and
must give no error but our own. Exits with 1 if any differs.
"""

import argparse
import hashlib
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpulayout.errors import GpuLayoutError
from gpulayout.readers import glsl, spirv
from gpulayout.readers.source import ReadOptions, Source

STAGES = "vert frag comp geom tesc tese mesh task rgen rint rahit rchit rmiss rcall"


def compile_shader(path, glslang, cache):
    """The module's bytes, which are empty if glslang rejects the shader."""
    key = hashlib.sha256(f"{glslang} {path.resolve()} ".encode() + path.read_bytes()).hexdigest()
    output = cache / f"{key}.spv"
    if not output.exists():
        command = [glslang, "-V", "--target-env", "vulkan1.2", "--amb", "--aml", path, "-o", output]
        if subprocess.run(command, capture_output=True, check=False).returncode:
            output.write_bytes(b"")
    return output.read_bytes()


def facts(layout):
    """Every offset, stride and shape. SPIR-V stores a bool as a uint, and records no alignment."""
    if layout.kind == "struct":
        return [(member.name, member.offset, facts(member.layout)) for member in layout.members]
    if layout.kind == "array":
        return (layout.length, layout.stride, facts(layout.element))
    if layout.kind == "matrix":
        return (layout.scalar, layout.columns, layout.rows, layout.row_major, layout.stride)
    scalar = getattr(layout, "scalar", layout.kind).replace("bool32", "u32")
    return (scalar, getattr(layout, "length", 1))


def differences(ours, theirs):
    """glslang numbers the bindings that a shader leaves out, and sizes arrays by their use."""
    for finding in ours.findings:
        if finding.severity == "error":
            yield str(finding)
    warned = {each.block for each in ours.findings if each.code == "spec-expression-length"}
    for wanted in theirs.blocks:
        # The SPIR-V reader numbers a reference whose name is taken.
        names = {wanted.name, re.sub(r"_\d+$", "", wanted.name)}
        found = [block for block in ours.blocks if block.name in names]
        if wanted.name in warned:
            continue
        if not any(
            facts(block.layout) == facts(wanted.layout) and same_binding(block, wanted)
            for block in found
        ):
            yield f"{wanted.name}: {[facts(b.layout) for b in found]} != {facts(wanted.layout)}"
    resources = {resource.name: resource for resource in ours.resources}
    for wanted in theirs.resources:
        found = resources.get(wanted.name)
        if not (found and same_binding(found, wanted) and found.format == wanted.format):
            yield f"{found} != {wanted}"


def same_binding(ours, theirs):
    return (
        (ours.kind, ours.set) == (theirs.kind, theirs.set)
        and ours.binding in (None, theirs.binding)
        and (None in ours.dimensions or ours.dimensions == theirs.dimensions)
    )


def judge(path, compiled, counts):
    source = Source.open(str(path))
    start = time.perf_counter()
    try:
        ours = glsl.read(source, ReadOptions(defines={"VULKAN": "100"}))
    except GpuLayoutError as error:
        return [str(error)] if compiled else []
    finally:
        counts["milliseconds reading"] += (time.perf_counter() - start) * 1000
    if not compiled:
        return []
    counts["blocks"] += len(ours.blocks)
    counts["with a warning"] += bool(ours.findings)
    unaided = glsl.read(source, ReadOptions())
    moved = [facts(b.layout) for b in unaided.blocks] != [facts(b.layout) for b in ours.blocks]
    counts["laid out otherwise without -D VULKAN"] += moved
    if moved and not unaided.findings:
        return ["laid out otherwise without -D VULKAN, and with no warning"]
    theirs = spirv.read(Source(f"{path}.spv", compiled), ReadOptions())
    return list(differences(ours, theirs))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--glslang", default="glslangValidator")
    parser.add_argument("--sample", type=int, help="try this many shaders, picked with a seed")
    parser.add_argument("--cache", type=Path, help="keep glslang's modules here")
    options = parser.parse_args()
    files = sorted(path for folder in options.folders for path in folder.rglob("*.*"))
    paths = [
        path
        for path in files
        if path.suffix[1:] in STAGES.split() and not {"asm", "hlsl"} & set(path.name.split("."))
    ]
    if options.sample:
        paths = random.Random(0).sample(paths, min(options.sample, len(paths)))
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(4) as pool:
        cache = options.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        modules = pool.map(lambda path: compile_shader(path, options.glslang, cache), paths)
        for path, compiled in zip(paths, modules, strict=True):
            problems = judge(path, compiled, counts)
            counts["differ" if problems else "match" if compiled else "rejected by glslang"] += 1
            for problem in problems:
                print(f"{path}: {problem[:500]}", flush=True)
    print(", ".join(f"{count:.0f} {what}" for what, count in counts.items()))
    return 1 if counts["differ"] else 0


if __name__ == "__main__":
    sys.exit(main())
