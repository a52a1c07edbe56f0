"""Rule sets, which turn a Type into a Layout."""

from typing import TypeAlias

from gpulayout.errors import UsageError, name_hint
from gpulayout.rules import c_family, d3d, khronos, mesa, wgsl
from gpulayout.rules.base import Rules
from gpulayout.rules.custom import FunctionRules, SizeFunction
from gpulayout.rules.place import Placer

__all__ = ["RULE_SETS", "Placer", "RuleChoice", "Rules", "find_rules"]

RULE_SETS: dict[str, Rules] = {
    rules.name: rules
    for family in (khronos, wgsl, d3d, c_family, mesa)
    for rules in family.RULE_SETS
}

RuleChoice: TypeAlias = str | SizeFunction


def find_rules(choice: RuleChoice) -> Rules:
    if callable(choice):
        return FunctionRules(choice)
    if choice not in RULE_SETS:
        raise UsageError(f"there is no rule set {choice!r}", hint=name_hint(choice, RULE_SETS))
    return RULE_SETS[choice]
