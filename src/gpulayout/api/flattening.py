"""A SPIR-V module with every block turned into raw words."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping

from gpulayout.api.loading import StrPath, parse
from gpulayout.api.shaders import Shader
from gpulayout.errors import Position, UsageError
from gpulayout.model.findings import Finding
from gpulayout.readers.source import Source

_Spec = Mapping[int | str, int | float | bool]
_KEPT_KINDS = ("reference", "shader_record", "workgroup")


def flatten(
    module: Shader | bytes | bytearray | memoryview | StrPath,
    *,
    spec: Mapping[int | str, int | float | bool] | None = None,
) -> bytes:
    """The module with each uniform, storage and push-constant block as an array of words.

    The constants in `spec`, and those that a Shader was loaded with, are fixed at their values.
    A result that wgpu would run wrongly comes with a RuntimeWarning.
    """
    source, values = _source_and_spec(module, spec or {})
    flattened = flatten_source(source, values)
    for finding in _warnings_on_atomics(flattened, source.name):
        warnings.warn(f"{finding} ({finding.hint})", RuntimeWarning, stacklevel=2)
    return flattened


def _source_and_spec(
    module: Shader | bytes | bytearray | memoryview | StrPath, spec: _Spec
) -> tuple[Source, _Spec]:
    if isinstance(module, Shader):
        read = module.module
        if read.language != "spirv":
            hint = "compile it to SPIR-V first"
            raise UsageError("only SPIR-V can be flattened", Position(read.path), hint=hint)
        loaded: dict[int | str, int | float | bool] = {
            each.id: each.value
            for each in read.spec_constants
            if each.id is not None
            and each.value is not None
            and repr(each.value) != repr(each.default)
            and each.name not in spec
        }
        return Source(read.path, read.data), {**loaded, **spec}
    if isinstance(module, (str, os.PathLike)):
        return Source.open(os.fspath(module)), spec
    return Source.of("<bytes>", bytes(memoryview(module))), spec


def flatten_source(source: Source, spec: _Spec) -> bytes:
    from gpulayout.lowering.flatten import flatten_module

    return flatten_module(source.data, source.name, spec)


def caveats(flattened: bytes, name: str) -> list[Finding]:
    return [*_warnings_on_atomics(flattened, name), *_notes_on_kept_blocks(flattened, name)]


def _warnings_on_atomics(flattened: bytes, name: str) -> list[Finding]:
    from gpulayout.lowering.flatten import compares_against_type

    if not compares_against_type(flattened, name):
        return []
    message = "wgpu compares as unsigned where a signed atomic minimum or maximum is on uint words"
    hint = "for wgpu, keep signed and unsigned minimums and maximums in separate buffers"
    return [Finding("warning", "not-portable", message, Position(name), hint=hint)]


def _notes_on_kept_blocks(flattened: bytes, name: str) -> list[Finding]:
    """One for each block of a kind that is not flattened, if it still needs a layout feature."""
    module = parse(flattened, "spirv", name=name).module
    kept = {each.name: each.kind for each in module.blocks if each.kind in _KEPT_KINDS}
    if not kept:
        return []
    from gpulayout.analysis.target import Target
    from gpulayout.analysis.validate import check_module

    faults = check_module(module, Target("vulkan1.3"))
    return [
        Finding(
            "note",
            "not-portable",
            f"a {kind} block is not flattened, and this one breaks Vulkan's default layout rules",
            Position(name),
            block,
            hint="gpulayout validate says what it needs",
        )
        for block, kind in kept.items()
        if any(each.severity == "error" and each.block == block for each in faults)
    ]
