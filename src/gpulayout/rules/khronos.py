"""The layouts of GLSL and Vulkan."""

from gpulayout.model.layouts import Layout, VectorLayout
from gpulayout.model.types import SCALAR_BYTES
from gpulayout.rules.base import ROW, Rules, first_unstraddled, vector_base_alignment


class Std430(Rules):
    # GLSL's `align` moves a member and nothing else.
    members_align_block = False

    def vector(self, scalar: str, length: int) -> tuple[int, int]:
        return SCALAR_BYTES[scalar] * length, vector_base_alignment(scalar, length)


class Std140(Std430):
    aggregate_align = ROW


class Std430Relaxed(Std430):
    """Vulkan 1.1: a vector that is itself a member needs only its scalar's alignment.

    It still gives its struct the unrelaxed alignment, so strides do not change.
    """

    def member_offset(self, free: int, layout: Layout) -> int:
        if isinstance(layout, VectorLayout):
            return first_unstraddled(free, layout.scalar, layout.size)
        return super().member_offset(free, layout)


class Std140Relaxed(Std430Relaxed):
    aggregate_align = ROW


class ScalarBlock(Rules):
    """GL_EXT_scalar_block_layout. Unlike in C, the next member may use tail padding."""

    members_align_block = False
    pads_arrays = False
    pads_structs = False


RULE_SETS = (
    Std140("std140"),
    Std430("std430"),
    Std140Relaxed("std140-relaxed"),
    Std430Relaxed("std430-relaxed"),
    ScalarBlock("scalar"),
)
