"""A block: one buffer's layout, and the data that goes in it."""

from __future__ import annotations

from typing import Any

from gpulayout.api.parts import Part
from gpulayout.errors import UsageError
from gpulayout.model import sizes
from gpulayout.model.layouts import Layout, StructLayout
from gpulayout.model.modules import AccessMode, BlockInfo, BlockKind, Module, descriptor_count
from gpulayout.model.paths import Place
from gpulayout.model.transforms import type_of
from gpulayout.model.types import Type
from gpulayout.rules import Placer, RuleChoice, find_rules
from gpulayout.rules.relayout import relay_block

_NO_MODULE = Module("<python>", "python")


class Block(Part):
    """One buffer. `Block(layout)` wraps any layout, such as that of a member."""

    def __init__(self, info: BlockInfo | Layout, module: Module = _NO_MODULE) -> None:
        if not isinstance(info, BlockInfo):
            info = BlockInfo(_name_of(info), "struct", info)
        super().__init__(Place("", 0, info.layout), module.language in ("hlsl", "slang"))
        self.info = info
        self.module = module

    def __repr__(self) -> str:
        return f"<Block {self.name}: {self.kind}, {self.layout.size} bytes>"

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def instance(self) -> str | None:
        return self.info.instance

    @property
    def kind(self) -> BlockKind:
        return self.info.kind

    @property
    def set(self) -> int | None:
        return self.info.set

    @property
    def binding(self) -> int | None:
        return self.info.binding

    @property
    def count(self) -> int | None:
        """The descriptors in its binding: 1 if it is no array, None if the length is open."""
        return descriptor_count(self.info.dimensions)

    @property
    def access(self) -> AccessMode:
        return self.info.access

    @property
    def type(self) -> Type:
        """What it holds, without the offsets that rules or a compiler chose."""
        return self.info.type or type_of(self.layout)

    @property
    def min_binding_size(self) -> int:
        """The least that an API will bind. It counts one element of a runtime array."""
        return sizes.min_binding_size(self.layout)

    def size_for(self, length: int) -> int:
        """The bytes that hold `length` elements of the runtime array."""
        return sizes.size_for(self.layout, length)

    def length_in(self, nbytes: int) -> int:
        """The elements of the runtime array that a buffer of `nbytes` holds."""
        return sizes.length_in(self.layout, nbytes)

    def with_rules(self, rules: RuleChoice) -> Block:
        """The same type, laid out by other rules."""
        return Block(relay_block(self.info, rules), self.module)

    def pack(self, values: Any, *, transposed: bool | None = None) -> bytes:
        """The bytes for `values`, with padding as zeros. A matrix is `m[row][column]`."""
        from gpulayout.data.pack import pack

        return bytes(pack(self.info, values, transposed))

    def pack_into(
        self, buffer: Any, values: Any, offset: int = 0, *, transposed: bool | None = None
    ) -> None:
        """As `pack`, into any writable buffer. If it fails, the buffer is as it was."""
        from gpulayout.data.pack import pack_into

        pack_into(self.info, buffer, values, offset, transposed)

    def unpack(self, buffer: Any, offset: int = 0, *, transposed: bool | None = None) -> Any:
        """The values in a buffer, as dicts, lists and numbers."""
        from gpulayout.data.unpack import unpack

        return unpack(self.info, buffer, offset, transposed)


def lay_out(type_: Type, rules: RuleChoice, *, row_major: bool = False) -> Layout:
    """A type's layout as a member would have it, by a rule set's name or a function of your own."""
    return Placer(find_rules(rules)).lay_out(type_, row_major)


def block(
    type_: Type, rules: RuleChoice, *, row_major: bool = False, kind: BlockKind = "struct"
) -> Block:
    """A block that holds a type built in Python."""
    if not isinstance(type_, Type):
        raise UsageError(f"expected a type, such as Struct or Array, not {type_!r}")
    placer = Placer(find_rules(rules))
    layout = placer.lay_out_block(type_, row_major)
    # The declared type cannot carry an inherited majorness, but the layout's own type does.
    declared = None if row_major else type_
    return Block(BlockInfo(_name_of(layout), kind, layout, type=declared, rules=placer.rules.name))


def _name_of(layout: Layout) -> str:
    return layout.name if isinstance(layout, StructLayout) else layout.kind
