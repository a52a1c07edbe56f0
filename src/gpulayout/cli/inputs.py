"""From the words on the command line to shaders and blocks."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator

from gpulayout import limits
from gpulayout.api.blocks import Block
from gpulayout.api.loading import LoadOptions, read_shaders
from gpulayout.api.shaders import Shader
from gpulayout.cli.output import ERRORS_FOUND, FINE, UNUSABLE
from gpulayout.errors import (
    GpuLayoutError,
    LimitError,
    NotFoundError,
    Position,
    ReadError,
    UsageError,
)
from gpulayout.model.findings import Finding
from gpulayout.model.modules import Module
from gpulayout.model.sizes import check_output_size
from gpulayout.readers import language_of_path
from gpulayout.readers.source import Source

UNREAD = "unread"
"""The language of a module that stands for a file that could not be read."""


def split_argument(argument: str) -> tuple[str, str | None]:
    """`FILE::Name` as its parts. The name may itself hold `::`, as C++ and HLSL names do."""
    path, _, name = argument.partition("::")
    return (argument, None) if os.path.exists(argument) else (path, name or None)


def open_source(path: str) -> Source:
    if path == "-":
        return Source.of("-", sys.stdin.buffer.read(limits.MAX_FILE_BYTES + 1))
    return Source.open(path)


def shaders_below(folder: str, language: str | None) -> list[str]:
    """Files with a shader's suffix, outside hidden folders. JSON counts only on request."""
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            found = language_of_path(name)
            wanted = found == language if language else found not in (None, "json")
            if wanted and not name.startswith("."):
                paths.append(os.path.join(parent, name))
    if not paths:
        raise ReadError(f"there are no {language or 'shader'} files below it", Position(folder))
    return paths


def each_module(arguments: Iterable[str], options: LoadOptions) -> Iterator[Module]:
    """The modules that the arguments name. A file that fails gives an `unread` module."""
    for argument in arguments:
        path, name = split_argument(argument)
        try:
            if name:
                yield _narrowed(one_block(argument, options))
                continue
            paths = shaders_below(path, options.get("language")) if os.path.isdir(path) else [path]
        except GpuLayoutError as error:
            yield unread(path, error)
            continue
        for path in paths:
            try:
                yield from (shader.module for shader in read_shaders(open_source(path), options))
            except GpuLayoutError as error:
                yield unread(path, error)


def unread(path: str, error: GpuLayoutError) -> Module:
    return Module(path, UNREAD, findings=(Finding.from_error(error, Position(path)),))


def writable(module: Module) -> Module:
    """The module, or an `unread` one if its types are too large to write out."""
    try:
        check_output_size([*(block.layout for block in module.blocks), *module.types.values()])
    except LimitError as error:
        return unread(module.path, error)
    return module


def _narrowed(block: Block) -> Module:
    module = block.module
    findings = tuple(item for item in module.findings if item.block in (None, block.name))
    return module._replace(blocks=(block.info,), resources=(), findings=findings)


def one_block(argument: str, options: LoadOptions) -> Block:
    """The block or struct that `FILE::Name` names. A file with one block needs no name."""
    path, name = split_argument(argument)
    if os.path.isdir(path):
        raise UsageError("expected one file here, not a folder", Position(path))
    shaders = read_shaders(open_source(path), options)
    if name is None:
        return _only_block(path, shaders)
    if len(shaders) == 1:
        return shaders[0].pick(name)
    found = [shader.blocks[name] for shader in shaders if name in shader.blocks]
    if len({block.layout for block in found}) != 1:
        places = ", ".join(block.module.path for block in found)
        message = f"{name} has different layouts in {places}" if found else f"no file has {name}"
        raise NotFoundError(message, Position(path))
    return found[0]


def _only_block(path: str, shaders: list[Shader]) -> Block:
    blocks = [block for shader in shaders for block in shader.blocks]
    spoiled = [item.block for shader in shaders for item in shader.findings if _spoils(item)]
    if len(blocks) == 1 and not spoiled:
        return blocks[0]
    names = list(dict.fromkeys([*(block.name for block in blocks), *filter(None, spoiled)]))
    if not blocks and len(names) == 1 and len(shaders) == 1:
        return shaders[0].blocks[names[0]]
    names = names or [name for shader in shaders for name in shader.module.structs]
    hint = f"write {path}::NAME, with one of {', '.join(names)}" if names else None
    message = "it has several blocks" if blocks or spoiled else "it has no blocks"
    raise UsageError(message, Position(path), hint=hint)


def _spoils(finding: Finding) -> bool:
    return finding.severity == "error" and finding.block is not None


def exit_status(modules: list[Module]) -> int:
    if all(module.language == UNREAD for module in modules):
        return UNUSABLE
    findings = (finding for module in modules for finding in module.findings)
    return ERRORS_FOUND if any(finding.severity == "error" for finding in findings) else FINE
