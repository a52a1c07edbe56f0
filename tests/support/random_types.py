"""Seeded random types, distinct values for them, and their leaves."""

import itertools

from gpulayout import Array, Matrix, Member, Scalar, Struct, Vector

BASIC = ("f32", "f32", "i32", "u32", "bool")
OPENGL = (*BASIC, "f64")
EVERY = (*OPENGL, "f16", "i8", "u8", "i16", "u16", "i64", "u64")


class RandomTypes:
    """Makes structs whose names never repeat, so that one shader can declare them all."""

    def __init__(self, rng, scalars=BASIC, row_major=True, matrices=True):
        self.rng = rng
        self.scalars = scalars
        self.row_major = row_major
        self.matrices = matrices
        self._numbers = itertools.count()

    def block(self, depth=3, runtime_array=False):
        """Only a block's own members choose a majorness, as in GLSL."""
        choices = (None, None, False, True) if self.row_major else (None,)
        members = [
            Member(member.name, member.type, row_major=self.rng.choice(choices))
            for member in self.struct(depth).members
        ]
        if runtime_array:
            members.append(Member("tail", Array(self.type(depth - 1))))
        return Struct(f"Block{next(self._numbers)}", members, interface=True)

    def struct(self, depth=2):
        members = {f"m{index}": self.type(depth - 1) for index in range(self.rng.randint(1, 5))}
        return Struct(f"S{next(self._numbers)}", members)

    def type(self, depth):
        rng = self.rng
        roll = rng.random()
        if depth > 0 and roll < 0.25:
            return Array(self.type(depth - 1), rng.randint(1, 3))
        if depth > 0 and roll < 0.45:
            return self.struct(depth)
        scalar = rng.choice(self.scalars)
        roll = rng.random()
        if self.matrices and scalar.startswith("f") and roll < 0.4:
            return Matrix(scalar, rng.randint(2, 4), rng.randint(2, 4))
        return Vector(scalar, rng.randint(2, 4)) if roll < 0.7 else Scalar(scalar)


def distinct_values(type_, runtime_length=2):
    """Values for `pack`: 1, 2, 3... as far as each scalar can count exactly."""
    numbers = itertools.count(1)

    def number(scalar):
        value = next(numbers)
        if scalar == "bool":
            return value % 3 != 0
        value %= {"i8": 127, "u8": 255, "f16": 2048}.get(scalar, 2**15)
        return float(value) if scalar[0] == "f" else -value if scalar[0] == "i" else value

    def build(part):
        if isinstance(part, Struct):
            return {member.name: build(member.type) for member in part.members}
        if isinstance(part, Array):
            return [build(part.element) for _ in range(part.length or runtime_length)]
        if isinstance(part, Matrix):
            return [[number(part.scalar) for _ in range(part.columns)] for _ in range(part.rows)]
        if isinstance(part, Vector):
            return [number(part.scalar) for _ in range(part.length)]
        return number(part.scalar)

    return build(type_)


def leaves(type_, value, path=""):
    """(path, scalar, value) for each scalar. A path is a GLSL or WGSL expression."""
    if isinstance(type_, Struct):
        for member in type_.members:
            yield from leaves(member.type, value[member.name], f"{path}.{member.name}".lstrip("."))
    elif isinstance(type_, Array):
        for index, item in enumerate(value):
            yield from leaves(type_.element, item, f"{path}[{index}]")
    elif isinstance(type_, Matrix):
        for row, column in itertools.product(range(type_.rows), range(type_.columns)):
            yield f"{path}[{column}][{row}]", type_.scalar, value[row][column]
    elif isinstance(type_, Vector):
        for lane, item in enumerate(value):
            yield f"{path}[{lane}]", type_.scalar, item
    else:
        yield path, type_.scalar, value


def structs_in(type_):
    """The structs below a type, each before any that holds it."""
    while isinstance(type_, Array):
        type_ = type_.element
    found = {}
    for member in getattr(type_, "members", ()):
        inner = member.type
        while isinstance(inner, Array):
            inner = inner.element
        if isinstance(inner, Struct):
            found |= dict.fromkeys([*structs_in(inner), inner])
    return list(found)


def doubling_struct(levels=40):
    """Each struct holds the one before it twice, so there are 2**levels paths."""
    struct = Struct("S0", {"x": Scalar("f32")})
    for level in range(1, levels + 1):
        struct = Struct(f"S{level}", {"a": struct, "b": struct})
    return struct
