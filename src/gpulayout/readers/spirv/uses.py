"""Which read-only variables a function reaches."""

from gpulayout.binary.spirv_codes import Op
from gpulayout.readers.spirv.buffers import UNTYPED_CHAINS
from gpulayout.readers.spirv.index import ModuleIndex

# The operands that may be a pointer to read-only memory. Other words may be literals.
_POINTER_OPERANDS = {
    **dict.fromkeys((Op.Load, Op.CopyObject), slice(2, 3)),
    **dict.fromkeys((Op.CopyMemory, Op.CopyMemorySized), slice(1, 2)),
    **dict.fromkeys((Op.AccessChain, Op.InBoundsAccessChain, Op.PtrAccessChain), slice(2, 3)),
    **dict.fromkeys((Op.FunctionCall, Op.Select, Op.Phi), slice(2, None)),
    **dict.fromkeys(UNTYPED_CHAINS, slice(3, 4)),
}


class StaticUses:
    """Which of some variables a function uses, itself or through its calls."""

    def __init__(self, index: ModuleIndex, variables: set[int]) -> None:
        code = index.code
        self._variables = variables
        self._named: dict[int, set[int]] = {}
        named: set[int] = set()
        for at in code.instructions():
            opcode = code.opcode(at)
            if opcode == Op.Function:
                named = self._named[code.words[at + 2]] = set()
            elif opcode in _POINTER_OPERANDS:
                named.update(code.operands(at)[_POINTER_OPERANDS[opcode]])

    def of(self, function: int) -> set[int]:
        reached, pending = {function}, [function]
        while pending:
            fresh = self._named.get(pending.pop(), set()) - reached
            reached |= fresh
            pending += fresh
        return reached & self._variables
