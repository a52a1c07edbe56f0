"""OpenGL's numbers for the types that a block can hold."""

from gpulayout.model.types import Matrix, Scalar, Vector

# The scalar's number, and that of its vec2, which vec3 and vec4 follow.
_VECTORS = {
    "f32": (0x1406, 0x8B50),
    "i32": (0x1404, 0x8B53),
    "u32": (0x1405, 0x8DC6),
    "bool32": (0x8B56, 0x8B57),
    "f64": (0x140A, 0x8FFC),
    "i64": (0x140E, 0x8FE9),
    "u64": (0x140F, 0x8FF5),
    "i8": (0x8FE0, 0x8FE1),
    "i16": (0x8FE4, 0x8FE5),
    "u8": (0x8FEC, 0x8FED),
    "u16": (0x8FF0, 0x8FF1),
    "f16": (0x8FF8, 0x8FF9),
}
# The numbers of mat2 and of mat2x3, each of which starts a run.
_MATRICES = {"f32": (0x8B5A, 0x8B65), "f64": (0x8F46, 0x8F49), "f16": (0x91C5, 0x91C8)}
_SQUARE = ((2, 2), (3, 3), (4, 4))
_OBLONG = ((2, 3), (2, 4), (3, 2), (3, 4), (4, 2), (4, 3))

GL_TYPES: dict[int, Scalar | Vector | Matrix] = {
    **{number: Scalar(scalar) for scalar, (number, _) in _VECTORS.items()},
    **{
        number: Vector(scalar, length)
        for scalar, (_, first) in _VECTORS.items()
        for number, length in enumerate((2, 3, 4), first)
    },
    **{
        number: Matrix(scalar, *shape)
        for scalar, firsts in _MATRICES.items()
        for first, shapes in zip(firsts, (_SQUARE, _OBLONG), strict=True)
        for number, shape in enumerate(shapes, first)
    },
}
