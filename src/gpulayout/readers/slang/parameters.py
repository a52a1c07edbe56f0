"""What Slang's reflection says that the source declares.

Its offsets are not used: it ignores a buffer's ScalarDataLayout, which the compiled code heeds.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

from gpulayout.model.modules import Dimensions

Reflected: TypeAlias = dict[str, Any]

GLOBALS, ENTRY_PARAMETERS = "globalParams", "entryPointParams"

_GROUPS = ("constantBuffer", "parameterBlock", "textureBuffer", "shaderStorageBuffer")
_DATA = ("scalar", "vector", "matrix", "pointer")


class Parameter(NamedTuple):
    """A buffer, a handle or a specialization constant."""

    name: str  # as the compiled module has it
    kind: Literal["group", "structured", "raw", "other"]
    type: Reflected  # of what a typed buffer holds, or else its own
    use: str | None  # an expression that reads it, if one can be written outside its function
    dimensions: Dimensions = ()
    binding: Reflected | None = None  # of a global
    entry_point: str | None = None


def parameters(reflection: Reflected) -> list[Parameter]:
    """In the order of declaration."""
    found = list(_group(GLOBALS, {"fields": reflection.get("parameters", [])}, "", (), ""))
    for entry in reflection.get("entryPoints", []):
        inside = _group(ENTRY_PARAMETERS, {"fields": entry.get("parameters", [])}, "", (), "")
        found += [each._replace(use=None, entry_point=entry["name"]) for each in inside]
    return found


def _group(
    name: str, element: Reflected, use: str, dimensions: Dimensions, prefix: str
) -> Iterator[Parameter]:
    if (data := _first_data(element, use)) is not None:
        yield Parameter(name, "group", element, data, dimensions)
    yield from _fields(element, prefix, use, dimensions)


def _fields(struct: Reflected, prefix: str, use: str, outer: Dimensions) -> Iterator[Parameter]:
    for field in struct.get("fields", []):
        name, type_, dimensions = prefix + field.get("name", ""), field.get("type", {}), outer
        inner = _member(use, field)
        while type_.get("kind") == "array":
            dimensions += (type_.get("elementCount") or None,)
            type_, inner = type_["elementType"], f"{inner}[0]"
        kind, shape = type_.get("kind"), type_.get("baseShape")
        if kind in _GROUPS:
            element = type_["elementType"]
            # The members of a cbuffer, whose struct has no name, are global names.
            inner = "" if element["kind"] == "struct" and "name" not in element else inner
            inside = _group(name, element, inner, dimensions, f"{name}.")
            # Slang cannot compile a tbuffer to SPIR-V at all.
            yield from (x._replace(use=None) if kind == "textureBuffer" else x for x in inside)
        elif kind == "struct":
            yield from _fields(type_, f"{name}.", inner, dimensions)
        elif shape == "structuredBuffer":
            yield Parameter(name, "structured", type_.get("resultType", {}), inner, dimensions)
        elif shape == "byteAddressBuffer":
            binding = None if prefix else field.get("binding")
            yield Parameter(name, "raw", type_, None, dimensions, binding)
        elif kind in ("resource", "samplerState") or _is_spec_constant(field):
            yield Parameter(name, "other", type_, inner, dimensions)


def _is_spec_constant(field: Reflected) -> bool:
    return bool(field.get("binding", {}).get("kind") == "specializationConstant")


def _member(use: str, field: Reflected) -> str:
    name = field.get("name", "")
    return use if name == "$base" else f"{use}.{name}".lstrip(".")


def _first_data(type_: Reflected, use: str) -> str | None:
    """An expression for the first part of a type that has bytes."""
    if type_.get("kind") == "array":
        return _first_data(type_["elementType"], f"{use}[0]")
    for field in type_.get("fields", []):
        bindings = field.get("bindings") or [field.get("binding", {})]
        has_bytes = any(binding.get("kind") == "uniform" for binding in bindings)
        if has_bytes and (found := _first_data(field["type"], _member(use, field))):
            return use if "$" in found else found
    return use if type_.get("kind") in _DATA else None
