import json
import subprocess
import sys

import pytest

import gpulayout as library
from tests.support import CASES
from tests.support.cli import gpulayout, gpulayout_json
from tests.support.tools import compile_glsl

FRAME = "layout(std140, set = 0, binding = 1) uniform Frame { mat4 view; vec3 eye; } frame;"
EVERYTHING = """#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 1) in;
layout(constant_id = 2) const int N = 3;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; vec3 at; };
struct Item { mat2x3 m; bool on; };
layout(std430, binding = 0, row_major) readonly buffer B { Node head; Item items[N]; } b[4];
layout(binding = 1, rgba8) writeonly uniform image2D picture;
shared float scratch[8];
void main() { scratch[0] = b[0].head.next.at.x; }
"""


@pytest.fixture
def frame(tmp_path):
    path = tmp_path / "a.frag"
    path.write_text(FRAME)
    return path


def contains(whole, part):
    if isinstance(part, dict):
        return all(contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


def test_json_has_the_documented_keys(frame):
    view = {"kind": "matrix", "scalar": "f32", "columns": 4, "rows": 4, "row_major": False}
    eye = {"kind": "vector", "scalar": "f32", "length": 3, "size": 12, "end": 12, "align": 16}
    members = [
        {"name": "view", "offset": 0, "type": view | {"stride": 16, "size": 64, "end": 64}},
        {"name": "eye", "offset": 64, "type": eye},
    ]
    type_ = {"kind": "struct", "name": "Frame", "size": 80, "end": 76, "members": members}
    block = {"name": "Frame", "instance": "frame", "kind": "uniform", "set": 0, "binding": 1}
    file = {"path": str(frame), "findings": [], "resources": []}
    expected = {"schema": 1, "files": [file | {"blocks": [block | {"end": 76, "type": type_}]}]}
    assert contains(gpulayout_json("show", frame), expected)


def test_the_table_marks_holes():
    result = gpulayout("show", CASES / "08-runtime-array-header.comp", "--rules", "std430")
    assert result.stdout.splitlines()[3:] == [
        "  16 + 32 * n bytes, aligned to 16",
        "  offset  size  align  stride  member       type",
        "       0     4      4          alive        uint",
        "       4    12                 (padding)",
        "      16           16      32  embers       Ember[]",
        "      16    16     16            glow       vec4",
        "      32     4      4            heat       float",
        "      36    12                   (padding)",
    ]


def test_the_table_marks_repeating_holes_and_overlap():
    table = gpulayout("show", CASES / "43-pyglet-float-array.comp").stdout
    assert "12 bytes of padding per element" in table
    assert "4 bytes of padding per column" in table
    overlapping = gpulayout("show", CASES / "15-spec-const-array.comp", "--spec", "3=5").stdout
    assert "OVERLAPS lanes" in overlapping


@pytest.mark.parametrize("compiled", [False, True])
def test_json_reads_back_whole(tmp_path, compiled):
    shader = tmp_path / ("a.spv" if compiled else "a.comp")
    shader.write_bytes(compile_glsl(EVERYTHING) if compiled else EVERYTHING.encode())
    first = gpulayout_json("show", shader)
    second = gpulayout_json("show", "-", stdin=json.dumps(first))
    assert second["files"][0] == first["files"][0] | {"path": "-"}
    assert first["files"][0]["types"].keys() == {"Node"}
    stored = library.parse(json.dumps(first))
    assert stored.blocks["B"].layout == library.load(shader).blocks["B"].layout


def test_a_document_of_several_files_reads_back_as_several(frame):
    document = gpulayout_json("show", frame, CASES / "04-mat3-std430.comp")
    assert gpulayout_json("show", "-", stdin=json.dumps(document)) == document
    picked = gpulayout_json("show", "--", "-::Rotor", stdin=json.dumps(document))
    assert picked["files"][0]["blocks"][0]["name"] == "Rotor"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"schema": 1', '"schema": 2', "reads schema 1, not 2"),
        ('"offset": 64', '"offset": "64"', r"members\[1\].offset: expected an integer"),
        ('"offset": 64', '"offset": -4', "expected 0 to"),
        ('"offset": 64', '"offset": 64, "offset": 0', "the key 'offset' twice"),
        ('"vector"', '"vectr"', "did you mean 'vector'"),
        ('"files": [', '"files": [,', "<string>:1:25: this is not JSON"),
    ],
)
def test_a_damaged_document_says_where(frame, old, new, message):
    text = gpulayout("show", frame, "--json").stdout
    with pytest.raises(library.ReadError, match=message):
        library.parse(text.replace(old, new))


def test_what_a_module_leaves_out_is_null_and_cannot_be_packed(frame):
    text = gpulayout("show", frame, "--json").stdout.replace('"offset": 64', '"offset": null')
    block = gpulayout_json("show", "-", stdin=text)["files"][0]["blocks"][0]
    assert (block["end"], block["type"]["size"]) == (None, None)
    assert "size unknown" in gpulayout("show", "-", stdin=text).stdout
    with pytest.raises(library.LayoutError, match="eye: the module states no offset"):
        library.parse(text).blocks[0].pack({})


def test_one_bad_file_does_not_stop_the_others(frame):
    (frame.parent / "b.frag").write_text("uniform Broken {\n  float x\n};")
    good, bad = gpulayout_json("show", frame.parent, status=1)["files"]
    assert good["blocks"][0]["name"] == "Frame"
    assert (bad["findings"][0]["severity"], bad["findings"][0]["line"]) == ("error", 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["{}x"], "No such file"),
        (["{}::Fraem"], "did you mean"),
        (["{}", "--rules", "std150"], "there is no rule set 'std150'"),
        (["{}", "--spec", "3"], "expected ID=VALUE"),
        (["{}", "-o", "{}/out"], "cannot write the file"),
    ],
)
def test_an_unusable_call_exits_with_2(frame, arguments, message):
    result = gpulayout("show", *(argument.format(frame) for argument in arguments))
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("name", ["Frame", "frame", "0", "0.1"])
def test_a_name_picks_one_block(frame, name):
    frame.write_text(FRAME + "layout(std430, binding = 2) buffer Other { float x; };")
    blocks = gpulayout_json("show", f"{frame}::{name}")["files"][0]["blocks"]
    assert [block["name"] for block in blocks] == ["Frame"]


def test_options_reach_the_reader(tmp_path):
    (tmp_path / "light.h").write_text("struct Light { vec3 at; };")
    text = '#include "light.h"\nlayout(std430) buffer B { Light lights[N]; };'
    options = ["--language", "glsl", "-DN=3", "-I", tmp_path]
    assert gpulayout_json("show", "-", *options, stdin=text)["files"][0]["blocks"][0]["end"] == 44


def test_a_failed_run_keeps_the_earlier_output(frame):
    output = frame.with_name("layout.json")
    assert gpulayout("show", frame, "--json", "-o", output).stdout == ""
    assert gpulayout("show", "missing.frag", "--json", "-o", output).exit_code == 2
    assert library.load(output).blocks[0].size == 80
    assert sorted(path.name for path in frame.parent.iterdir()) == ["a.frag", "layout.json"]


def test_names_cannot_steer_the_terminal(frame):
    text = gpulayout("show", frame, "--json").stdout.replace('"eye"', r'"e\u001b[2J\nye"')
    assert r"e\x1b[2J\nye" in gpulayout("show", "-", stdin=text).stdout


def test_output_that_doubles_forty_times_is_refused():
    structs = "".join(f"struct S{n + 1} {{ S{n} a; S{n} b; }};" for n in range(40))
    text = f"struct S0 {{ float x; }}; {structs} layout(std430) buffer B {{ S40 s; }};"
    result = gpulayout("show", "-", "--language", "glsl", stdin=text)
    assert result.exit_code == 2
    assert "MAX_OUTPUT_NODES" in result.stderr


def test_show_imports_nothing_heavy(frame):
    command = [sys.executable, "-X", "importtime", "-m", "gpulayout", "show", str(frame)]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "rich", "elftools"}


def test_many_files_keep_their_order_and_their_own_errors(tmp_path):
    for number in range(250):
        text = f"layout(std430) buffer B {{ float x[{number}]; }};"
        (tmp_path / f"{number:03}.comp").write_text(text)
    (tmp_path / "empty").mkdir()
    command = [sys.executable, "-m", "gpulayout", "show", "--json", tmp_path, tmp_path / "empty"]
    done = subprocess.run(command, capture_output=True, check=False)
    zero_length, *good, empty = json.loads(done.stdout)["files"]
    assert done.returncode == 1
    assert [file["blocks"][0]["end"] for file in good] == list(range(4, 1000, 4))
    assert zero_length["findings"][0]["severity"] == "error"
    assert empty["findings"][0]["message"] == "there are no shader files below it"
