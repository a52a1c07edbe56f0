"""Input for the commands that look at one file under several rule sets."""

from __future__ import annotations

from collections.abc import Sequence

from gpulayout.api.arguments import open_one, split_argument
from gpulayout.api.blocks import Block
from gpulayout.api.loading import LoadOptions, read_shaders
from gpulayout.api.shaders import Shader
from gpulayout.cli.inputs import open_source
from gpulayout.errors import NotFoundError, Position, UsageError
from gpulayout.model.findings import Finding
from gpulayout.model.modules import Module
from gpulayout.rules import RuleChoice
from gpulayout.rules.relayout import relay_module


def read_one(
    argument: str, options: LoadOptions, choices: Sequence[RuleChoice]
) -> tuple[Module, list[Block] | None]:
    """The module, and what is meant in it: None for all its blocks.

    A file that has no blocks means its structs.
    """
    path, name = split_argument(argument)
    shaders = read_shaders(open_one(path, open_source), options, name)
    if name and len(shaders) > 1:
        shaders = [shader for shader in shaders if name in shader.blocks]
    if len(shaders) != 1:
        raise UsageError(f"expected one shader in it, not {len(shaders)}", Position(path))
    module = shaders[0].module
    if name:
        return module, [_pick(shaders[0], name, choices)]
    if module.blocks or reader_errors(module):
        return module, None
    if not module.structs:
        raise UsageError("it has no blocks or structs", Position(path))
    return module, [_pick(shaders[0], name, choices) for name in module.structs]


def reader_errors(module: Module) -> list[Finding]:
    """Why blocks are missing."""
    return [finding for finding in module.findings if finding.severity == "error"]


def _pick(shader: Shader, name: str, choices: Sequence[RuleChoice]) -> Block:
    try:
        return shader.pick(name)
    except NotFoundError as error:
        # A struct that no block holds, or that blocks lay out differently.
        if not choices or error.code not in ("rules-needed", "ambiguous-name"):
            raise
        return Shader(relay_module(shader.module, choices[0]), choices[0]).pick(name)
