"""Check that each SPIR-V module below a folder is read with the decorations that spirv-dis prints.

python tools/spirv_corpus.py FOLDER...

Binaries are known by their magic number. A file with ".asm." in its name, or named *.spvasm, is
assembled first. The tools on PATH are used; new extensions need a current SPIRV-Tools.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from gpulayout.errors import GpuLayoutError
from gpulayout.model.layouts import ArrayLayout, MatrixLayout, StructLayout
from gpulayout.readers.source import ReadOptions, Source
from gpulayout.readers.spirv import index_module, read_indexed

MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
BUFFER_CLASSES = ("Uniform", "StorageBuffer", "PushConstant", "ShaderRecordBuffer", "Workgroup")
STRING = re.compile(r'"(?:[^"\\]|\\.)*"', re.DOTALL)


class Disassembly:
    """Declarations and decorations, taken from the text alone."""

    def __init__(self, text):
        self.declared = {}
        self.decorations = defaultdict(dict)
        for line in STRING.sub('""', text).splitlines():
            match line.partition(";")[0].split():
                case [result, "=", *instruction]:
                    self.declared[result] = instruction
                case ["OpDecorate", target, name, *values]:
                    self.decorations[target][name] = values
                case ["OpMemberDecorate", target, member, name, *values]:
                    self.decorations[target, int(member)][name] = values
                case ["OpDecorateId", target, "ArrayStrideIdEXT", value]:
                    self.decorations[target]["ArrayStride"] = [value]
                case ["OpMemberDecorateIdEXT", target, member, "OffsetIdEXT", value]:
                    self.decorations[target, int(member)]["Offset"] = [value]
                case ["OpGroupDecorate", group, *targets]:
                    for target in targets:
                        self.decorations[target].update(self.decorations[group])
                case ["OpGroupMemberDecorate", group, *pairs]:
                    for target, member in zip(pairs[::2], pairs[1::2], strict=True):
                        self.decorations[target, int(member)].update(self.decorations[group])

    def number(self, target, name):
        values = self.decorations[target].get(name)
        return values and int(self.declared.get(values[0], values)[-1])

    def buffer_variables(self):
        return {
            result
            for result, (opcode, *operands) in self.declared.items()
            if opcode == "OpVariable"
            and operands[1].removesuffix("KHR").removesuffix("NV") in BUFFER_CLASSES
        }

    def facts(self, layout, type_id, member=None):
        """(what, ours, theirs) for everything that the module states about a layout."""
        opcode, *operands = self.declared[type_id]
        if opcode == "OpTypeStruct":
            assert isinstance(layout, StructLayout)
            for number, (field, held) in enumerate(zip(layout.members, operands, strict=True)):
                yield "offset", field.offset, self.number((type_id, number), "Offset")
                yield from self.facts(field.layout, held, (type_id, number))
        elif opcode in ("OpTypeArray", "OpTypeRuntimeArray"):
            assert isinstance(layout, ArrayLayout)
            yield "array stride", layout.stride, self.number(type_id, "ArrayStride")
            length = self.declared[operands[1]] if operands[1:] else None
            if length is None or length[0] in ("OpConstant", "OpSpecConstant"):
                yield "length", layout.length, length and int(length[-1])
            yield from self.facts(layout.element, operands[0], member)
        elif opcode == "OpTypeMatrix":
            assert isinstance(layout, MatrixLayout)
            found = self.decorations[member]
            row_major = True if "RowMajor" in found else False if "ColMajor" in found else None
            shape = int(operands[1]), int(self.declared[operands[0]][2])
            yield "matrix stride", layout.stride, self.number(member, "MatrixStride")
            yield "majorness", layout.row_major, row_major
            yield "shape", (layout.columns, layout.rows), shape


def disassemble(data):
    done = subprocess.run(["spirv-dis", "--raw-id", "-"], input=data, capture_output=True)
    return None if done.returncode else Disassembly(done.stdout.decode(errors="replace"))


def problems_of(source, judge, counts):
    try:
        module, origins = read_indexed(index_module(source), ReadOptions())
    except GpuLayoutError as error:
        yield str(error)
        return
    yield from (str(finding) for finding in module.findings if finding.severity == "error")
    for missed in judge.buffer_variables() - {f"%{origin.variable}" for origin in origins}:
        yield f"variable {missed} has no block"
    for block, origin in zip(module.blocks, origins, strict=True):
        counts["blocks"] += 1
        if block.driver_chosen:
            continue
        facts = list(judge.facts(block.layout, f"%{origin.type}"))
        facts.append(("set", block.set, judge.number(f"%{origin.variable}", "DescriptorSet")))
        facts.append(("binding", block.binding, judge.number(f"%{origin.variable}", "Binding")))
        counts["values compared"] += len(facts)
        for what, ours, theirs in facts:
            if ours != theirs:
                yield f"{block.name}: {what} is {ours}, and spirv-dis says {theirs}"


def modules(folder, counts):
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        data = path.read_bytes()
        if data.startswith(MAGIC):
            yield Source(str(path), data)
        elif (".asm." in path.name or path.suffix == ".spvasm") and b"OpCapability" in data:
            done = subprocess.run(["spirv-as", path, "-o", "-"], capture_output=True)
            if done.returncode:
                counts["refused by spirv-as"] += 1
            else:
                yield Source(str(path), done.stdout)


def check(folders):
    counts = Counter({"modules": 0, "modules with problems": 0})
    for folder in folders:
        for source in modules(folder, counts):
            judge = disassemble(source.data)
            if judge is None:
                counts["refused by spirv-dis"] += 1
                continue
            problems = list(problems_of(source, judge, counts))
            counts["modules"] += 1
            counts["modules with problems"] += bool(problems)
            for problem in problems:
                print(f"{source.name}: {problem}")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    counts = check(parser.parse_args().folders)
    print(", ".join(f"{what}: {count}" for what, count in counts.items()))
    return 1 if counts["modules with problems"] or not counts["modules"] else 0


if __name__ == "__main__":
    sys.exit(main())
