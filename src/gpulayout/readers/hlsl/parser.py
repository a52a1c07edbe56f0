"""Walks HLSL's declarations, keeping types, constants and variables, and skipping the rest."""

from __future__ import annotations

from typing import NamedTuple

from gpulayout import limits
from gpulayout.errors import GpuLayoutError, LimitError, ReadError
from gpulayout.model.modules import EntryPoint
from gpulayout.model.types import Array, Scalar
from gpulayout.readers.hlsl import syntax
from gpulayout.readers.hlsl.members import Members, Variable
from gpulayout.readers.hlsl.scope import HlslType, Scope, Template, Unfolded, inside
from gpulayout.readers.hlsl.stages import find_stage
from gpulayout.readers.hlsl.syntax import NO_ATTRIBUTES, Attributes, Register
from gpulayout.readers.hlsl.target import is_for_vulkan, matrix_pragmas
from gpulayout.readers.hlsl.templates import Templates
from gpulayout.readers.hlsl.types import TYPE_WORDS, TypeNames
from gpulayout.readers.source import ReadOptions
from gpulayout.readers.text.cursor import Cursor
from gpulayout.readers.text.lexer import Tokens
from gpulayout.readers.text.values import not_constant, number

_MODIFIERS = TYPE_WORDS | {
    "static", "extern", "uniform", "shared", "groupshared", "volatile", "typedef", "inline",
    "export", "constexpr", "globallycoherent", "reordercoherent", "nointerpolation",
    "noperspective", "linear", "centroid", "center", "sample", "in", "out", "inout",
}  # fmt: skip
_EFFECTS = frozenset({"technique", "technique10", "technique11", "Technique", "fxgroup"})
_PLACING = ("binding", "offset", "push_constant", "constant_id", "shader_record_ext")


class Buffer(NamedTuple):
    """A cbuffer or tbuffer. The type of its `header` holds any error in its body."""

    header: Variable
    register_class: str
    members: list[Variable]


class Parser:
    def __init__(self, tokens: Tokens, options: ReadOptions) -> None:
        self.cursor = cursor = Cursor(tokens)
        self.vulkan = is_for_vulkan(options)
        self._templates = Templates(cursor, self._instance)
        self.types = TypeNames(cursor, options, matrix_pragmas(tokens), self._instantiate)
        self.constants = self.types.constants
        self.members = Members(cursor, self.constants, self.vulkan)
        self._depth = 0
        # What is bound or shared, in the order of the source, and the members of $Globals.
        self.declared: list[Buffer | Variable] = []
        self.globals: list[Variable] = []
        self.spec_constants: list[Variable] = []
        self.structs: dict[str, HlslType] = {}
        self.entry_points: dict[EntryPoint, None] = {}
        self.ignored_attribute: int | None = None
        # Names after a colon that are constants too, each with its place.
        self.not_widths: dict[int, str] = {}

    def run(self) -> None:
        self._declarations(Scope(), self.globals, in_struct=False)
        if self.cursor.peek():
            raise self.cursor.unexpected("a declaration")

    def _declarations(self, scope: Scope, into: list[Variable], in_struct: bool) -> None:
        cursor = self.cursor
        self._depth += 1
        try:
            self._check_depth(self._depth)
            while cursor.peek() not in ("}", ""):
                if not cursor.accept(";"):
                    self._declaration(scope, into, in_struct)
        finally:
            self._depth -= 1

    def _check_depth(self, depth: int) -> None:
        if depth > limits.MAX_NESTING:
            what = "declarations are nested too deeply"
            raise LimitError.past("MAX_NESTING", limits.MAX_NESTING, what, self.cursor.position())

    def _body(self, scope: Scope, into: list[Variable], in_struct: bool) -> ReadError | None:
        """Reads what is in braces. A syntax error there spoils only what owns them."""
        cursor, start = self.cursor, self.cursor.index
        cursor.expect("{")
        try:
            self._declarations(scope, into, in_struct)
            cursor.expect("}")
        except ReadError as error:
            cursor.index = start
            cursor.skip_group()
            self.types.half_taken.clear()
            return error
        return None

    def _declaration(self, scope: Scope, into: list[Variable], in_struct: bool) -> None:
        cursor = self.cursor
        words: set[str] = set()
        attributes: dict[str, int] = {}
        while (token := cursor.peek()) in _MODIFIERS or token == "[":
            if token == "[":
                self._attributes(attributes)
            else:
                words.add(cursor.take())
        if token in ("cbuffer", "tbuffer") and not in_struct:
            self._buffer(scope, attributes)
        elif token == "namespace" and not in_struct:
            self._namespace(scope, into)
        elif token == "using":
            self._using(scope)
        elif token == "template":
            self._templates.declare(scope)
        elif token in ("operator", "static_assert", "_Static_assert") or (
            token in _EFFECTS and scope.find_type([token]) is None
        ):
            self._skip_named()
        elif token in ("public", "private", "protected") and cursor.peek(1) == ":":
            cursor.index += 2
        elif token == "_Pragma" and "pack_matrix" not in cursor.peek(2) and cursor.peek(1) == "(":
            cursor.take()
            cursor.skip_group()
        else:
            self._variables(scope, into, in_struct, words, attributes)

    def _skip_named(self) -> None:
        cursor = self.cursor
        if cursor.take() in _EFFECTS and cursor.peek(1) == "<":
            cursor.take()
            syntax.skip_angles(cursor)
        syntax.skip_definition(cursor)

    def _attributes(self, found: dict[str, int]) -> None:
        place = self.cursor.place
        syntax.attributes(self.cursor, found)
        if not self.vulkan and self.ignored_attribute is None:
            placing = any(f"vk::{name}" in found for name in _PLACING)
            self.ignored_attribute = place if placing else None

    def _buffer(self, scope: Scope, attributes: Attributes) -> None:
        cursor = self.cursor
        register_class = "b" if cursor.take() == "cbuffer" else "t"
        place, name = cursor.place, cursor.name("the buffer's name")
        header, start = Variable(name, place, HlslType(), scope, attributes), cursor.index
        try:
            header = self._annotated(header, in_struct=False)
        except ReadError as error:
            header, cursor.index = header._replace(type=HlslType(error=error)), start
            cursor.skip_until("{", ";")
        members: list[Variable] = []
        index = len(self.declared)
        if failure := self._body(scope, members, in_struct=False):
            header = header._replace(type=HlslType(error=failure))
        self.declared.insert(index, Buffer(header, register_class, members))

    def _namespace(self, scope: Scope, into: list[Variable]) -> None:
        cursor = self.cursor
        cursor.take()
        if cursor.peek() == "{":
            # What it declares has no linkage, so its variables are in no buffer.
            into = []
        elif cursor.peek(1) == "=":
            name = cursor.name()
            cursor.take()
            scope.types[name] = inside(scope.find_type(syntax.path(cursor))) or Scope()
            return
        else:
            for name in syntax.path(cursor):
                self._check_depth(scope.name.count("::"))
                if not isinstance(inner := scope.types.get(name), Scope):
                    inner = scope.types[name] = Scope(scope.qualify(name), scope)
                scope = inner
        cursor.expect("{")
        self._declarations(scope, into, in_struct=False)
        cursor.expect("}")

    def _using(self, scope: Scope) -> None:
        cursor = self.cursor
        cursor.take()
        if cursor.accept("namespace"):
            if used := inside(scope.find_type(syntax.path(cursor))):
                scope.used[used] = None
        elif cursor.peek(1) == "=":
            name = cursor.name()
            cursor.take()
            scope.types[name] = self._aliased(scope)
        else:
            path = syntax.path(cursor)
            if (meaning := scope.find_type(path)) is not None:
                scope.types[path[-1]] = meaning
            if (constant := scope.find_value(path)) is not None:
                scope.values[path[-1]] = constant
        cursor.skip_until(";")

    def _aliased(self, scope: Scope) -> HlslType:
        type_ = self.types.take(scope)
        if self.cursor.peek() == "[":
            type_ = self.types.with_lengths(type_, scope)
        if self.cursor.peek() != ";":
            return HlslType(error=self.cursor.unexpected("';'"))
        return type_

    def _instantiate(self, template: Template, arguments: list[HlslType | int]) -> HlslType:
        return self._templates.instantiate(template, arguments, self.types)

    def _instance(self, scope: Scope, name: str) -> HlslType:
        """Reads a template's declaration, in a scope that holds its arguments."""
        if self.cursor.accept("using"):
            self.cursor.name()
            self.cursor.expect("=")
            return self._aliased(scope)
        return self._struct(scope, name)

    def _type(self, scope: Scope, words: set[str]) -> HlslType:
        cursor = self.cursor
        if (token := cursor.peek()) == "enum":
            return self._enum(scope)
        if token in ("struct", "class", "interface"):
            if cursor.peek(1) in ("{", "[", ":") or cursor.peek(2) in ("{", ":", ";", "final"):
                return self._struct(scope, None)
            cursor.take()
            if cursor.peek(1).isidentifier() and scope.find_type([cursor.peek()]) is None:
                self._announce(scope, cursor.peek(), cursor.place)
        return self.types.take(scope, words)

    def _struct(self, scope: Scope, full_name: str | None) -> HlslType:
        cursor = self.cursor
        place, keyword = cursor.place, cursor.take()
        while cursor.peek() == "[":
            syntax.attributes(cursor, {})
        name = None
        if cursor.peek() not in ("{", ":"):
            place, name = cursor.place, cursor.name("the struct's name")
        inner = Scope(full_name or scope.qualify(name or self._name_after_body()), scope)
        if name and (cursor.peek() != ";" or name not in scope.types):
            self._announce(scope, name, place, inner)
        if cursor.peek() == ";":
            return HlslType(scope=inner)
        cursor.accept("final")
        bases = self._bases(scope) if cursor.peek() == ":" else []
        inner.used = {base.scope: None for base in bases if base.scope}
        variables: list[Variable] = []
        error: GpuLayoutError | None = self._body(inner, variables, in_struct=True)
        try:
            HlslType(error=error).checked()
            type_ = self.members.of_struct(inner, place, self._only_base(bases, place), variables)
        except GpuLayoutError as failure:
            failure.position = failure.position or cursor.position(place)
            type_ = HlslType(error=failure, scope=inner)
        if keyword == "interface":
            type_ = HlslType(scope=inner)
        if name:
            scope.types[name] = type_
        if type_.data or type_.error:
            self.structs[inner.name] = type_
        return type_

    def _announce(self, scope: Scope, name: str, place: int, inner: Scope | None = None) -> None:
        """Until a struct is complete, only a pointer can use it."""
        broken = self.types.broken(f"struct {name} is not complete where it is used", place)
        scope.types[name] = broken._replace(scope=inner or Scope(scope.qualify(name), scope))

    def _name_after_body(self) -> str:
        """A struct with no name takes that of the typedef or variable that it is for."""
        ahead = self.cursor.fork(self.cursor.index)
        ahead.skip_until("{")
        ahead.skip_group()
        return ahead.peek() if ahead.peek().isidentifier() else "unnamed"

    def _bases(self, scope: Scope) -> list[HlslType]:
        cursor, bases = self.cursor, list[HlslType]()
        while cursor.accept("," if bases else ":"):
            if cursor.peek() in ("public", "private", "protected"):
                cursor.take()
            bases.append(self.types.take(scope))
        return bases

    def _only_base(self, bases: list[HlslType], place: int) -> HlslType | None:
        concrete = [base for base in bases if base.checked().data or base.is_bound]
        if len(concrete) > 1 or any(
            not base.scope or isinstance(base.data, Scalar) for base in concrete
        ):
            self.types.broken("a struct can derive from only one struct", place).checked()
        return concrete[0] if concrete else None

    def _enum(self, scope: Scope) -> HlslType:
        cursor = self.cursor
        place = cursor.place
        cursor.take()
        scoped = cursor.accept("class") or cursor.accept("struct")
        if cursor.peek() not in ("{", ":") and cursor.peek(1) not in ("{", ":", ";"):
            return self.types.take(scope)
        name = "" if cursor.peek() in ("{", ":") else cursor.name()
        type_ = self.types.take(scope) if cursor.accept(":") else HlslType(Scalar("i32"))
        inner, scalar = Scope(scope.qualify(name), scope), "i64"
        if isinstance(type_.data, Scalar) and type_.data.scalar[0] != "f":
            scalar = type_.data.scalar
            # In SPIR-V, DXC stores every enum as an int.
            type_ = HlslType(Scalar("i32")) if self.vulkan else type_
        elif not type_.error:
            type_ = self.types.broken("an enum's type must be an integer", place)
        type_ = scope.types[name] = type_._replace(scope=inner)
        if cursor.accept("{"):
            self._enumerators(inner, scalar)
        if not scoped:
            scope.values.update(inner.values)
        return type_

    def _enumerators(self, scope: Scope, scalar: str) -> None:
        cursor = self.cursor
        value: int | GpuLayoutError = 0
        while not cursor.accept("}"):
            name = cursor.name("an enumerator")
            if cursor.accept("="):
                value = self.constants.take_integer(scope)
            scope.values[name] = number(scalar, value) if isinstance(value, int) else value
            value = value + 1 if isinstance(value, int) else value
            if cursor.peek() != "}":
                cursor.expect(",")

    def _variables(
        self,
        scope: Scope,
        into: list[Variable],
        in_struct: bool,
        words: set[str],
        attributes: dict[str, int],
    ) -> None:
        cursor, start = self.cursor, self.cursor.index
        base = self._type(scope, words)
        if cursor.peek() == ";" and cursor.texts[start] in ("struct", "class", "enum", "interface"):
            if cursor.texts[start : start + 2] == ["struct", "{"] and in_struct:
                raise cursor.fork(start).error("a struct inside another needs a member's name")
            return
        while cursor.peek() in ("static", "inline", "uniform", "groupshared", "typedef"):
            words.add(cursor.take())
        if not cursor.peek().isidentifier() and not (in_struct and cursor.peek() == ":"):
            if base.error and base.error.code == "unknown-type":
                raise cursor.placeholder() or base.error
            raise cursor.unexpected("a name")
        if cursor.peek(1) in ("(", "::") or cursor.peek() == "operator":
            self._function(scope, base, attributes, in_struct)
            return
        while True:
            place = cursor.place
            unnamed = in_struct and cursor.peek() == ":" and not cursor.peek(1).isidentifier()
            name = f"_unnamed{len(into)}" if unnamed else cursor.name()
            type_ = self.types.with_lengths(base, scope) if cursor.peek() == "[" else base
            variable = Variable(name, place, type_, scope, attributes or NO_ATTRIBUTES)
            if cursor.peek() not in (";", ","):
                variable = self._initialized(self._annotated(variable, in_struct))
            if "typedef" in words:
                scope.types[name] = type_
            else:
                self._add(variable, words, into, in_struct)
            if not cursor.accept(","):
                break
        if cursor.peek() != ";" and base.error and base.error.code == "unknown-type":
            raise base.error
        cursor.expect(";")

    def _function(
        self, scope: Scope, result: HlslType, attributes: Attributes, in_struct: bool
    ) -> None:
        """Also skips a static member that is defined outside its struct."""
        cursor, start = self.cursor, self.cursor.index
        syntax.skip_definition(cursor)
        if not in_struct and cursor.texts[cursor.index - 1] == "}":
            if stage := find_stage(cursor, start, result, attributes):
                self.entry_points[EntryPoint(scope.qualify(cursor.texts[start]), stage)] = None
        elif cursor.texts[cursor.index - 1] == ";" and cursor.texts[start + 1] == "(":
            after = cursor.fork(start + 1)
            after.skip_group()
            if after.peek() not in (";", ":", "const", "["):
                raise after.unexpected("a function's body")

    def _annotated(self, variable: Variable, in_struct: bool) -> Variable:
        """Takes what follows a name and its lengths: semantics, registers, offsets and widths."""
        cursor = self.cursor
        registers: list[Register] = []
        while cursor.peek() in (":", "<"):
            if cursor.peek() == "<":
                syntax.skip_angles(cursor)
                continue
            cursor.take()
            if cursor.accept("register"):
                registers.append(syntax.register(cursor))
            elif cursor.accept("packoffset"):
                variable = variable._replace(packoffset=syntax.packoffset(cursor))
            elif in_struct and cursor.peek() in ("read", "write") and cursor.peek(1) == "(":
                cursor.take()
                cursor.skip_group()
            elif in_struct and not cursor.peek().isidentifier():
                variable = self._bitfield(variable)
            else:
                place, semantic = cursor.place, cursor.name("a semantic, register or packoffset")
                if in_struct:
                    variable.scope.semantics.append(semantic)
                    if variable.scope.find_value([semantic]) is not None:
                        self.not_widths[place] = semantic
        return variable._replace(registers=tuple(registers)) if registers else variable

    def _bitfield(self, variable: Variable) -> Variable:
        place, width = self.cursor.place, self.constants.take_integer(variable.scope)
        if isinstance(width, GpuLayoutError):
            return variable._replace(type=HlslType(error=width))
        if width < 1 or variable.type.min_precision:
            message = "a bitfield needs a width of at least 1, and a type of known size"
            return variable._replace(type=self.types.broken(message, place))
        return variable._replace(bit_width=width)

    def _initialized(self, variable: Variable) -> Variable:
        cursor = self.cursor
        if cursor.peek() == "{" and variable.type.data is None and not variable.type.error:
            cursor.skip_group()  # a block of states
        elif cursor.accept("="):
            variable = variable._replace(initializer=cursor.index)
            while cursor.peek() not in (";", ","):
                if not self._skip_operand():
                    raise cursor.unexpected("';'")
        return variable

    def _skip_operand(self) -> bool:
        """Moves past a token or a group. False at what cannot be in an initializer."""
        cursor = self.cursor
        token = cursor.peek()
        if token in ("(", "[", "{"):
            cursor.skip_group()
            return True
        # Two names in a row are the next declaration, after a missing semicolon.
        after = cursor.peek(1)
        if token in ("", ")", "]", "}") or (
            (token.isidentifier() and after.isidentifier() and token not in ("compile", "unsigned"))
            and cursor.texts[cursor.index - 1] != "compile"
        ):
            return False
        cursor.take()
        if after == "<" and token in self._templates.names:
            syntax.skip_angles(cursor)
        return True

    def _add(
        self, variable: Variable, words: set[str], into: list[Variable], in_struct: bool
    ) -> None:
        name, _, type_, scope, attributes = variable[:5]
        if (settled := self.types.settled(type_)) is not type_:
            variable, type_ = variable._replace(type=settled), settled
        if "groupshared" in words:
            self.declared.append(variable._replace(groupshared=True))
        elif self.vulkan and "vk::constant_id" in attributes:
            self.spec_constants.append(variable)
            scope.values[name] = not_constant(
                f"{name} is a specialization constant, which DXC does not take as a length"
            )
        elif "static" in words or "constexpr" in words:
            if type_.data and variable.initializer and words & {"const", "constexpr"}:
                self.constants.declare(name, Unfolded(type_.data, variable.initializer, scope))
            else:
                scope.values[name] = type_.error or not_constant(f"{name} is not a constant")
        elif in_struct:
            into.append(variable)
        else:
            self._add_global(self._sized(variable), into)

    def _sized(self, variable: Variable) -> Variable:
        """An array with no length takes that of its initializer."""
        data = variable.type.data
        if not (isinstance(data, Array) and data.length is None and variable.initializer):
            return variable
        value = self.constants.settle(Unfolded(data, variable.initializer, variable.scope))
        if isinstance(value, GpuLayoutError):
            return variable._replace(type=HlslType(error=value))
        return variable._replace(type=variable.type._replace(data=value.type))

    def _add_global(self, variable: Variable, into: list[Variable]) -> None:
        type_, attributes = variable.type, variable.attributes
        if variable.initializer:
            message = f"{variable.name} is not static, so the host gives its value"
            variable.scope.values[variable.name] = not_constant(message, "declare it static const")
        is_resource = type_.binding or any(r.letter in ("t", "u", "s") for r in variable.registers)
        if self.vulkan and "vk::ext_storage_class" in attributes:
            return
        if (self.vulkan and "vk::push_constant" in attributes) or (type_.error and is_resource):
            self.declared.append(variable)
            return
        if type_.is_bound:
            self.declared.append(variable)
        if type_.data or type_.error:
            into.append(variable)
