"""Arrays and members from sightings."""

from gpulayout.model.accesses import Access, Term
from gpulayout.recovery.evidence import Region, Sighting
from gpulayout.recovery.inference import infer


def test_a_second_element_is_not_guessed_over_another_member():
    indexed = (Term("i", 16),)
    accesses = [
        Access(0, "i32", terms=indexed),
        Access(8, "f32", terms=indexed),
        Access(16, "f32"),
        Access(24, "i64"),
    ]
    (found,) = infer([Region("B", [Sighting(each) for each in accesses], is_buffer=True)])
    members = [(member.offset, member.layout.kind) for member in found.layout.members]
    assert members == [(0, "array"), (16, "scalar"), (24, "scalar")]


def test_a_float_after_an_array_of_integers_is_no_element():
    accesses = [Access(0, "i32", terms=(Term("i", 4),)), Access(4, "f32")]
    (found,) = infer([Region("B", [Sighting(each) for each in accesses], is_buffer=True)])
    members = [(member.offset, member.layout.kind) for member in found.layout.members]
    assert members == [(0, "array"), (4, "scalar")]
