"""Lays out a module's types again, by other rules."""

from __future__ import annotations

from gpulayout.errors import LayoutError
from gpulayout.model.findings import Finding
from gpulayout.model.modules import BlockInfo, Module
from gpulayout.model.transforms import type_of
from gpulayout.rules import Placer, RuleChoice, find_rules


def relay_block(block: BlockInfo, choice: RuleChoice) -> BlockInfo:
    """What the source asked for still holds. The offsets in a compiled module do not."""
    return _relay(block, Placer(find_rules(choice)))


def _relay(block: BlockInfo, placer: Placer) -> BlockInfo:
    layout = placer.lay_out_block(block.type or type_of(block.layout))
    return block._replace(layout=layout, rules=placer.rules.name, driver_chosen=False)


def relay_module(module: Module, choice: RuleChoice) -> Module:
    placer = Placer(find_rules(choice))
    # A warning about a block is about where its own rules put it.
    findings = [item for item in module.findings if not (item.severity == "warning" and item.block)]
    blocks = []
    for block in module.blocks:
        try:
            blocks.append(_relay(block, placer))
        except LayoutError as error:
            findings.append(Finding.from_error(error, block.position, block.name))
    relaid = {block.name: block.layout for block in blocks if block.kind == "reference"}
    types = {}
    for key, layout in module.types.items():
        try:
            types[key] = relaid.get(key) or placer.lay_out_block(type_of(layout))
        except LayoutError as error:
            if not any(item.block == key for item in findings):
                findings.append(Finding.from_error(error, block=key))
    return module._replace(blocks=tuple(blocks), findings=tuple(findings), types=types)
