"""Reads every HLSL file below some folders, and compares it with what DXC made of it.

A module beside a source (a.hlsl and a.spv, or a.vert and a.vert.spv) judges it. So do the Offset
decorations that one of DXC's own tests expects. Run: python tools/hlsl_corpus.py FOLDER...
"""

import argparse
import re
from collections import Counter
from pathlib import Path

import gpulayout
from gpulayout.errors import GpuLayoutError
from gpulayout.model.layouts import ArrayLayout, MatrixLayout, StructLayout, distinct_parts

SUFFIXES = ".hlsl .hlsli .vert .frag .comp .geom .tesc .tese .mesh .task .rgen .rchit .rmiss"
FLAGS = {
    "-fvk-use-dx-layout": "dxc-dx-layout",
    "-fvk-use-gl-layout": "dxc-gl-layout",
    "-fvk-use-scalar-layout": "dxc-scalar-layout",
    "-spirv": "dxc-vulkan",
}
EXPECTED_OFFSET = re.compile(r"CHECK(?:-\w+)?: +OpMemberDecorate %(\w+) (\d+) Offset (\d+)")


def stored(layout, offset=0):
    """Where each leaf is, with its steps. Names and wrapping structs play no part."""
    if isinstance(layout, StructLayout):
        for field in layout.members:
            if not field.bit_offset:
                yield from stored(field.layout, offset + field.offset)
    elif isinstance(layout, ArrayLayout):
        yield offset, layout.length, layout.stride
        yield from stored(layout.element, offset)
    elif isinstance(layout, MatrixLayout) and layout.vector_count > 1:
        yield offset, layout.vector_count, layout.stride
        yield offset, layout.end - layout.stride * (layout.vector_count - 1)
    else:
        yield offset, layout.end


def against_module(shader, module):
    """For each block that DXC kept, whether ours is the same."""
    raw = {resource.name for resource in shader.resources}
    for theirs in gpulayout.load(module).blocks:
        name = theirs.instance or theirs.name.split(".")[-1]
        if theirs.kind == "workgroup" or name in raw or name.startswith("counter."):
            continue
        ours = [block for block in shader.blocks if name == (block.instance or block.name)]
        same = bool(ours) and list(stored(ours[0].layout)) == list(stored(theirs.layout))
        if same and ours[0].binding is not None:
            same = (ours[0].set, ours[0].binding) == (theirs.set, theirs.binding)
        yield name, same and ours[0].kind == theirs.kind


def against_expectations(shader, text):
    """For each offset that a test expects of a struct with no base, whether we have it."""
    offsets = {}
    for block in shader.blocks:
        for _, part in distinct_parts(block.layout):
            if isinstance(part, StructLayout) and not re.search(
                rf"\b{re.escape(part.name)} *: *(?!register)", text
            ):
                units = [field.offset for field in part.members if not field.bit_offset]
                for prefix in ("", "type_", "type_ConstantBuffer_", "type_PushConstant_"):
                    name = prefix + re.sub(r"\W", "_", part.name)
                    offsets.setdefault(name, set()).update(enumerate(units))
    for name, index, offset in EXPECTED_OFFSET.findall(text):
        if name in offsets:
            yield f"{name}.{index}@{offset}", (int(index), int(offset)) in offsets[name]


def judge(path, counts, options):
    text = path.read_text(encoding="utf-8", errors="replace")
    call = next((line for line in text.splitlines() if "RUN:" in line), "")
    if "RUN: not" in call or "-verify" in call or text.startswith("#version"):
        return
    modules = [file for file in (path.with_suffix(".spv"), Path(f"{path}.spv")) if file.exists()]
    rules = next(
        (FLAGS[flag] for flag in FLAGS if flag in call), "dxc-vulkan" if modules else "d3d"
    )
    counts["files"] += 1
    try:
        shader = gpulayout.load(
            path,
            language="hlsl",
            rules=rules,
            enable_16bit_types="-enable-16bit-types" in call,
            pack_row_major="Zpr" in call,
            **options,
        )
    except GpuLayoutError as error:
        counts[f"files refused: {error.code}"] += 1
        print(error)
        return
    counts["blocks"] += len(shader.blocks)
    for finding in shader.findings:
        if finding.severity == "error":
            counts[f"blocks refused: {finding.code}"] += 1
            print(finding)
    verdicts = against_module(shader, modules[0]) if modules else against_expectations(shader, text)
    verdicts = list(verdicts)
    if modules and not all(same for _, same in verdicts):
        # A module does not record its flags.
        other = gpulayout.load(path, language="hlsl", rules="dxc-dx-layout", **options)
        if all(same for _, same in against_module(other, modules[0])):
            counts["blocks that agree under dxc-dx-layout"] += len(verdicts)
            return
    for name, same in verdicts:
        counts[f"{'blocks' if modules else 'offsets'} that {'agree' if same else 'DIFFER'}"] += 1
        if not same:
            print(f"{path}: {name} differs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME")
    parser.add_argument("-I", dest="include_dirs", action="append", default=[], metavar="DIR")
    arguments = parser.parse_args()
    given = {"defines": dict.fromkeys(arguments.defines), "include_dirs": arguments.include_dirs}
    for folder in arguments.folders:
        totals = Counter()
        for source in sorted(folder.rglob("*")):
            if source.suffix in SUFFIXES.split() and source.is_file():
                judge(source, totals, given)
        print(folder, dict(totals))
