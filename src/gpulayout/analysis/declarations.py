"""The checks on a SPIR-V module's variables and decorations."""

from gpulayout.model.findings import Finding
from gpulayout.model.modules import BlockInfo, Module


def check_declarations(module: Module, vulkan: bool) -> tuple[list[Finding], tuple[BlockInfo, ...]]:
    return [], ()
