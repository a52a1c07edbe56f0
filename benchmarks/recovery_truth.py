"""Scores recovered structs against the DWARF of the same WebAssembly module.

The unit is an exported function's parameter that points to a struct. A leaf is a scalar or pointer
member, as (offset, width). An array counts once, by its first element, and each side of a union
counts. pyelftools reads the DWARF, so that our own reader is no judge of us.
"""

import io
import math
from typing import NamedTuple

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from gpulayout.binary.wasm import WasmModule

_ALIASES = {f"DW_TAG_{tag}" for tag in ("typedef", "const_type", "volatile_type", "restrict_type")}
_RECORDS = {f"DW_TAG_{tag}_type" for tag in ("structure", "class", "union")}


class Score(NamedTuple):
    parameters: int
    recall: float
    precision: float
    # As precision, but a leaf on any element of an array is right, not only on the first.
    placed: float


class Leaf(NamedTuple):
    offset: int
    width: int
    arrays: tuple = ()  # (stride, length), from the outside in

    def holds(self, offset, width):
        rest = offset - self.offset
        for stride, length in self.arrays:
            rest -= min(max(rest // stride, 0), length - 1) * stride
        return rest == 0 and width == self.width


def true_structs(data):
    """{(function index, parameter index): (struct name, its leaves)}"""
    module = WasmModule(data, "truth")
    exported = {name: index for index, name in module.exports.items()}
    found = {}
    for unit in _dwarf(module).iter_CUs():
        for entry in unit.get_top_DIE().iter_children():
            if entry.tag != "DW_TAG_subprogram" or "DW_AT_low_pc" not in entry.attributes:
                continue
            if "DW_AT_abstract_origin" in entry.attributes:
                entry = entry.get_DIE_from_attribute("DW_AT_abstract_origin")
            index = exported.get(_name(entry))
            if index is not None and "DW_AT_external" in entry.attributes:
                count = len(module.functions[index].parameters)
                found |= {(index, n): struct for n, struct in _struct_parameters(entry, count)}
    return found


def score(truth, recovered):
    """`recovered` is the document that `gpulayout recover --json` prints."""
    reported = {
        tuple(parameter): set(json_leaves(struct["type"]))
        for struct in recovered["structs"]
        for parameter in struct["parameters"]
    }
    recall = right = placed = total = 0
    for parameter, (_, leaves) in truth.items():
        ours, true = reported.get(parameter, set()), {leaf[:2] for leaf in leaves}
        recall += len(ours & true) / len(true)
        right, total = right + len(ours & true), total + len(ours)
        placed += len(ours) - len(misplaced(ours, leaves))
    total = max(total, 1)
    return Score(len(truth), recall / max(len(truth), 1), right / total, placed / total)


def misplaced(ours, leaves):
    in_arrays = [leaf for leaf in leaves if leaf.arrays]
    others = ours - {leaf[:2] for leaf in leaves}
    return {each for each in others if not any(leaf.holds(*each) for leaf in in_arrays)}


def json_leaves(node, offset=0):
    """Unknown bytes are a leaf too, and are right only if one member has just those."""
    if node["kind"] == "array":
        yield from json_leaves(node["element"], offset)
    elif node["kind"] in ("struct", "union"):
        for member in node["members"]:
            yield from json_leaves(member["type"], offset + member["offset"])
    else:
        yield offset, node["end"]


def _dwarf(module):
    sections = {}
    for argument in DWARFInfo.__init__.__code__.co_varnames:
        if argument.endswith("_sec"):
            name = f".{argument.removesuffix('_sec')}"
            data = module.custom[name].rest() if name in module.custom else None
            sections[argument] = data and DebugSectionDescriptor(
                io.BytesIO(data), name, 0, len(data), 0
            )
    return DWARFInfo(DwarfConfig(True, "x86", module.address_bytes), **sections)


def _name(entry):
    return entry.attributes["DW_AT_name"].value.decode() if "DW_AT_name" in entry.attributes else ""


def _number(entry, attribute, default=0):
    return entry.attributes[attribute].value if attribute in entry.attributes else default


def _type(entry):
    """The entry's type, through typedefs and qualifiers. None is void."""
    while "DW_AT_type" in entry.attributes:
        entry = entry.get_DIE_from_attribute("DW_AT_type")
        if entry.tag not in _ALIASES:
            return entry
    return None


def _struct_parameters(function, count):
    children = list(function.iter_children())
    types = [_type(child) for child in children if child.tag == "DW_TAG_formal_parameter"]
    variadic = any(child.tag == "DW_TAG_unspecified_parameters" for child in children)
    # A struct is returned through a hidden first parameter.
    hidden = count - len(types) - variadic
    for index, type_ in enumerate(types if hidden in (0, 1) else (), hidden):
        target = _type(type_) if type_.tag == "DW_TAG_pointer_type" else None
        if target and target.tag == "DW_TAG_structure_type" and (leaves := set(_leaves(target))):
            yield index, (_name(target), leaves)


def _leaves(type_, offset=0, arrays=()):
    if type_.tag == "DW_TAG_array_type":
        element = _type(type_)
        yield from _leaves(
            element, offset, (*arrays, (_size(element) or 1, _length(type_) or 2**32))
        )
    elif type_.tag in _RECORDS:
        for member in type_.iter_children():
            if member.tag == "DW_TAG_member":
                start = _number(member, "DW_AT_data_member_location")
                start += _number(member, "DW_AT_data_bit_offset") // 32 * 4
                yield from _leaves(_type(member), offset + start, arrays)
    else:
        yield Leaf(offset, _size(type_), arrays)


def _length(array):
    return math.prod(_number(each, "DW_AT_count") for each in array.iter_children())


def _size(type_):
    if type_.tag == "DW_TAG_array_type":
        return _length(type_) * _size(_type(type_))
    return _number(type_, "DW_AT_byte_size", type_.cu["address_size"])
