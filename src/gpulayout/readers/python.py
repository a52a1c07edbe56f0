"""The ctypes structures and NumPy dtypes of a Python file, which is run to get them."""

from __future__ import annotations

import ast
import contextlib
import os
import sys
import traceback
import types
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gpulayout.errors import GpuLayoutError, NotFoundError, Position, ReadError, name_hint
from gpulayout.model.findings import Finding
from gpulayout.model.layouts import StructLayout
from gpulayout.model.modules import BlockInfo, Module
from gpulayout.readers.python_types import block_of, library_of
from gpulayout.readers.source import ReadOptions, Source

_MODULE_NAME = "__gpulayout_host__"


def read(source: Source, options: ReadOptions) -> Module:
    tree, values = _run(source)
    own = [name for name, value in values.items() if _is_record(value)]
    blocks, findings, libraries = [], [], set()
    for name in options.names or own:
        value = _value_named(values, name)
        if library := library_of(value):
            libraries.add(library)
            try:
                blocks.append(_placed(block_of(value, name), tree, source.name))
            except GpuLayoutError as error:
                findings.append(Finding.from_error(error, Position(source.name), name))
        elif options.names_required:
            message = f"there is no ctypes structure or NumPy dtype {name!r}"
            raise NotFoundError(message, hint=name_hint(name, own))
    module = Module(source.name, "python", tuple(blocks), findings=tuple(findings))
    return module._replace(extensions=frozenset(libraries))


def _is_record(value: Any) -> bool:
    return bool(library_of(value) and (getattr(value, "_fields_", 0) or getattr(value, "names", 0)))


def _value_named(values: dict[str, Any], name: str) -> Any:
    first, *rest = name.replace("::", ".").split(".")
    value = values.get(first)
    for step in rest:
        value = getattr(value, "__dict__", {}).get(step)
    return value


def _run(source: Source) -> tuple[ast.Module, dict[str, Any]]:
    try:
        tree = ast.parse(source.data, source.name)
        with _as_module(source.name) as module:
            exec(compile(tree, source.name, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        position = Position(error.filename or source.name, error.lineno, error.offset)
        raise ReadError(error.msg, position, code="syntax-error") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == source.name]
        raise ReadError(
            f"running it raised {type(error).__name__}: {error}",
            Position(source.name, lines[-1] if lines else None),
            hint="the file is run as a module; or import the type, and give it to gpulayout.check",
        ) from error
    return tree, vars(module)


@contextlib.contextmanager
def _as_module(path: str) -> Iterator[types.ModuleType]:
    """It can import its neighbours, and what it prints stays out of the report."""
    module = types.ModuleType(_MODULE_NAME)
    module.__file__ = os.path.abspath(path)
    search_path, arguments = sys.path, sys.argv
    sys.path, sys.argv = [os.path.dirname(module.__file__), *sys.path], [path]
    sys.modules[_MODULE_NAME] = module
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield module
    finally:
        sys.path, sys.argv = search_path, arguments
        sys.modules.pop(_MODULE_NAME, None)


def _placed(block: BlockInfo, tree: ast.Module, path: str) -> BlockInfo:
    """With the line of its definition, and of each member's name there."""
    definition = next((node for node in reversed(tree.body) if _defines(node, block.name)), None)
    layout = block.layout
    if definition is None or not isinstance(layout, StructLayout):
        return block
    places: dict[object, Position] = {}
    for node in ast.walk(definition):
        if isinstance(node, ast.Constant):
            places.setdefault(node.value, Position(path, node.lineno, node.col_offset + 1))
    fields = [replace(field, position=places.get(field.name)) for field in layout.members]
    layout = StructLayout(layout.name, fields, layout.size, layout.align, layout.union)
    return block._replace(layout=layout, position=Position(path, definition.lineno))


def _defines(node: ast.stmt, name: str) -> bool:
    targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
    return name in (getattr(node, "name", None), *(getattr(each, "id", None) for each in targets))
