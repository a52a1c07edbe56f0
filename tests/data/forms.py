"""The same values in each form that `pack` takes, and their bytes worked out without `pack`."""

import collections
import dataclasses
import functools
import struct

import numpy as np
from pyglm import glm

from gpulayout import Array, Matrix, Struct, Vector
from tests.support.random_types import leaves

CODES = dict(zip("i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64".split(), "bhiqBHIQefd", strict=True))  # noqa: SIM905


def expected_bytes(block, values, size):
    data = bytearray(size)
    for path, scalar, value in leaves(block.type, values):
        # A bool of any width is 0 or 1 in its first byte.
        struct.pack_into("<" + CODES.get(scalar, "?"), data, block[path].offset, value)
    return bytes(data)


def _convert(type_, value, leaf, record=dict, sequence=list):
    if isinstance(type_, Struct):
        parts = {
            m.name: _convert(m.type, value[m.name], leaf, record, sequence) for m in type_.members
        }
        return record(parts)
    if isinstance(type_, Array):
        return sequence(_convert(type_.element, item, leaf, record, sequence) for item in value)
    return leaf(type_, value) if isinstance(type_, (Vector, Matrix)) else value


def _tuples(_, value):
    return tuple(tuple(item) if isinstance(item, list) else item for item in value)


def _exact(type_, value):
    return np.array(value, CODES.get(type_.scalar, "?"))


def _awkward(_, value):
    """Doubles, big-endian, in Fortran order, with gaps."""
    return np.asfortranarray(np.repeat(np.array(value, ">f8"), 2, axis=-1))[..., ::2]


def _pyglm(type_, value):
    prefix = {"f64": "d", "bool": "b", "u32": "u"}.get(type_.scalar, "")
    prefix = "i" if type_.scalar.startswith("i") else prefix
    if isinstance(type_, Vector):
        return getattr(glm, f"{prefix}vec{type_.length}")(*value)
    columns = np.array(value).T.ravel().tolist()
    return getattr(glm, f"{prefix}mat{type_.columns}x{type_.rows}")(*columns)


@functools.cache
def _classes(names):
    return collections.namedtuple("Named", names[::-1]), dataclasses.make_dataclass("Data", names)


def _columns(type_, value, leaf, depth=0):
    if isinstance(type_, Array):
        return _columns(type_.element, value, leaf, depth + 1)
    if not isinstance(type_, Struct):
        return leaf(type_, value) if depth else value

    def pick(rows, name, depth):
        return [pick(row, name, depth - 1) for row in rows] if depth else rows[name]

    return {
        m.name: _columns(m.type, pick(value, m.name, depth), leaf, depth) for m in type_.members
    }


def _dense_dtype(type_, value):
    if isinstance(type_, Struct):
        return np.dtype([(m.name, _dense_dtype(m.type, value[m.name])) for m in type_.members])
    if isinstance(type_, Array):
        element = _dense_dtype(type_.element, value[0])
        return np.dtype((element.base, (len(value), *element.shape)))
    return np.dtype((CODES.get(type_.scalar, "?"), np.shape(value)))


def _structured(type_, value):
    rows = _convert(type_, value, lambda _, leaf: leaf, lambda parts: tuple(parts.values()))
    return np.array(rows, _dense_dtype(type_, value))


FORMS = {
    "lists": lambda _, value: value,
    "tuples": lambda type_, value: _convert(type_, value, _tuples, sequence=tuple),
    "numpy": lambda type_, value: _convert(type_, value, _exact),
    "awkward numpy": lambda type_, value: _convert(type_, value, _awkward),
    "pyglm": lambda type_, value: _convert(type_, value, _pyglm),
    "named tuples": lambda t, v: _convert(t, v, _tuples, lambda p: _classes(tuple(p))[0](**p)),
    "dataclasses": lambda t, v: _convert(t, v, _tuples, lambda p: _classes(tuple(p))[1](**p)),
    "columns": lambda type_, value: _columns(type_, value, _exact),
    "awkward columns": lambda type_, value: _columns(type_, value, _awkward),
    "list columns": lambda type_, value: _columns(type_, value, lambda _, column: column),
    "structured": _structured,
}


def assign_leaves(view, type_, value):
    """Write each number through the view, or through the NumPy array that it hands out."""
    if isinstance(type_, Struct):
        parts = [(member.name, member.type) for member in type_.members]
    else:
        parts = [(index, type_.element) for index in range(len(value))]
    for key, part in parts:
        if isinstance(part, (Struct, Array)):
            assign_leaves(view[key], part, value[key])
        elif isinstance(part, (Vector, Matrix)):
            view[key][...] = value[key]
        else:
            view[key] = value[key]


_ODD = [-1, 2.5, 2, 2**70, 1e300, float("nan"), "1", "123", None, (1,), {1, 2, 3}, b"abc", {}, 1j]


def spoiled(value, rng):
    """A copy with one random change, which is most often a mistake."""
    if rng.random() < 0.08:
        return rng.choice(_ODD)
    if isinstance(value, dict):
        key, roll = rng.choice(list(value)), rng.random()
        rest = {name: item for name, item in value.items() if name != key}
        if roll < 0.15:
            return rng.choice([rest, {**rest, "typo": value[key]}, {**value, "extra": 1}])
        return {**value, key: spoiled(value[key], rng)}
    if isinstance(value, np.ndarray):
        changes = [value[:-1], value[None], value[..., None], value.T, value.ravel(), value[0]]
        changes += [
            value + 0.5,
            value.astype("f8") * -1e300,
            value.astype(str),
            value.astype(complex),
        ]
        return rng.choice([*changes, value.astype(object), value.astype("i8") - 2**40])
    if isinstance(value, (list, tuple)):
        items, at = list(value), rng.randrange(len(value))
        if rng.random() < 0.3:
            keys = range(len(items))
            return rng.choice([value[:-1], value + value[:1], set(keys), dict.fromkeys(keys)])
        items[at] = spoiled(items[at], rng)
        return type(value)(items)
    return rng.choice([*_ODD, glm.vec2(1), glm.vec4(-1.5), glm.mat3x2(1), glm.quat()])
