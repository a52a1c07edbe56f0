"""Collects the accesses to a SPIR-V module's raw buffers."""

from __future__ import annotations

from gpulayout.binary.spirv import SpirvCode
from gpulayout.errors import GpuLayoutError, LimitError, Position, ReadError
from gpulayout.readers.spirv.index import ModuleIndex
from gpulayout.recovery.evidence import Region
from gpulayout.recovery.spirv.buffers import find_raw_buffers
from gpulayout.recovery.spirv.walk import Walker


def collect(data: bytes, name: str, *, strict: bool = False) -> list[Region]:
    """A region for each binding. `strict` changes nothing: a buffer's start is always known."""
    index = ModuleIndex(SpirvCode(data, name))
    try:
        buffers = find_raw_buffers(index)
        if buffers:
            Walker(index, buffers).run()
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
    return list(dict.fromkeys(buffer.region for buffer in buffers.values()))
