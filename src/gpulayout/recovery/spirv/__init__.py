"""Collects the accesses to a SPIR-V module's raw buffers."""

from __future__ import annotations

from collections.abc import Callable, Collection

from gpulayout.binary.spirv import SpirvCode
from gpulayout.errors import GpuLayoutError, LimitError, Position, ReadError
from gpulayout.model.findings import Finding
from gpulayout.readers.spirv.index import ModuleIndex
from gpulayout.recovery.evidence import Region
from gpulayout.recovery.spirv.buffers import find_raw_buffers
from gpulayout.recovery.spirv.walk import Walker

_NAMES_SHOWN = 3


def collect(
    data: bytes, name: str, report: Callable[[Finding], None] = lambda _: None
) -> list[Region]:
    """A region for each binding. `report` is told of what could not be followed."""
    index = ModuleIndex(SpirvCode(data, name))
    try:
        buffers = find_raw_buffers(index)
        if not buffers:
            return []
        walker = Walker(index, buffers)
        left_out = walker.run()
    except GpuLayoutError as error:
        error.position = error.position or Position(name)
        raise
    except RecursionError:
        raise LimitError.stack_full(Position(name)) from None
    except (LookupError, ValueError, ZeroDivisionError) as error:
        # Function bodies are not validated first; this is how their faults show.
        message = "an instruction has operands that do not suit it"
        hint = "run spirv-val on the module"
        raise ReadError(message, Position(name), hint=hint, code="malformed-spirv") from error
    if walker.unfollowed:
        report(_unfollowed(walker.unfollowed, Position(name)))
    regions = list(dict.fromkeys(buffer.region for buffer in buffers.values()))
    for region in regions:
        if region in left_out:
            report(_left_out(region, left_out[region], Position(name)))
    return regions


def _unfollowed(functions: Collection[str], position: Position) -> Finding:
    message = (
        f"calls are too many or too deep to follow into {_listed(functions)}, "
        "so members may be missing or misplaced"
    )
    return Finding("warning", "calls-not-followed", message, position)


def _left_out(region: Region, functions: Collection[str], position: Position) -> Finding:
    where = f" in {_listed(functions)}" if functions else ""
    message = f"accesses to {region.origin}{where} are left out: their address cannot be followed"
    return Finding("warning", "accesses-left-out", message, position, region.name or None)


def _listed(names: Collection[str]) -> str:
    shown, more = ", ".join(sorted(names)[:_NAMES_SHOWN]), len(names) - _NAMES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown
