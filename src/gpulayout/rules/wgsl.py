"""WGSL's one layout. The uniform address space moves nothing: it only rejects."""

from gpulayout.model.layouts import MatrixLayout
from gpulayout.rules.khronos import Std430


class Wgsl(Std430):
    members_align_block = True
    lacks_scalars = frozenset({"i8", "u8", "i16", "u16", "i64", "u64", "f64", "bool8"})
    vector_lengths = frozenset({2, 3, 4})
    has_pointers = False

    def matrix(self, scalar: str, columns: int, rows: int, row_major: bool) -> MatrixLayout:
        if row_major:
            raise self.lacks("a row-major matrix")
        return super().matrix(scalar, columns, rows, row_major)


RULE_SETS = (Wgsl("wgsl"),)
