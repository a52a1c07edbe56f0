"""Rule sets, which turn a Type into a Layout."""

from typing import NamedTuple, TypeAlias

from gpulayout.errors import UsageError, name_hint
from gpulayout.model.modules import BlockKind
from gpulayout.rules import c_family, d3d, dxc, khronos, mesa, wgsl
from gpulayout.rules.base import Rules
from gpulayout.rules.custom import FunctionRules, SizeFunction
from gpulayout.rules.place import Placer

__all__ = [
    "BY_BUFFER",
    "RULE_NAMES",
    "RULE_SETS",
    "Placer",
    "Placers",
    "RuleChoice",
    "Rules",
    "find_rules",
]

RULE_SETS: dict[str, Rules] = {
    rules.name: rules
    for family in (khronos, wgsl, d3d, c_family, mesa, dxc)
    for rules in family.RULE_SETS
}

RuleChoice: TypeAlias = str | SizeFunction


class ByBuffer(NamedTuple):
    """The name of the rule set that a compiler uses for each kind of buffer."""

    uniform: str
    tbuffer: str
    constants: str  # push or root constants, and shader records
    other: str  # structured buffers, and structs that are in no buffer


_RELAXED = "dxc-std430-relaxed"

BY_BUFFER = {
    "d3d": ByBuffer("d3d-cbuffer", "d3d-cbuffer", "d3d-cbuffer", "d3d-structured"),
    "dxc-vulkan": ByBuffer("dxc-std140-relaxed", _RELAXED, _RELAXED, _RELAXED),
    "dxc-dx-layout": ByBuffer("dxc-cbuffer", "dxc-cbuffer", "dxc-scalar", "dxc-scalar"),
    "dxc-gl-layout": ByBuffer("dxc-std140", "dxc-std430", "dxc-std430", "dxc-std430"),
    "dxc-scalar-layout": ByBuffer("dxc-scalar", "dxc-scalar", "dxc-scalar", "dxc-scalar"),
}

RULE_NAMES = (*BY_BUFFER, *RULE_SETS)


def find_rules(choice: RuleChoice, kind: BlockKind = "struct", tbuffer: bool = False) -> Rules:
    """The kind of buffer matters only to the choices in BY_BUFFER."""
    if callable(choice):
        return FunctionRules(choice)
    if names := BY_BUFFER.get(choice):
        if tbuffer:
            choice = names.tbuffer
        elif kind in ("push_constant", "shader_record"):
            choice = names.constants
        else:
            choice = names.uniform if kind == "uniform" else names.other
    if choice not in RULE_SETS:
        raise UsageError(f"there is no rule set {choice!r}", hint=name_hint(choice, RULE_NAMES))
    return RULE_SETS[choice]


class Placers:
    """A placer for each kind of buffer under one choice. Blocks that share rules share structs."""

    def __init__(self, choice: RuleChoice) -> None:
        self._choice = choice
        rules = find_rules(choice)
        self._by_name = {rules.name: Placer(rules)}

    def of(self, kind: BlockKind, tbuffer: bool = False) -> Placer:
        rules = find_rules(self._choice, kind, tbuffer)
        if rules.name not in self._by_name:
            self._by_name[rules.name] = Placer(rules)
        return self._by_name[rules.name]
