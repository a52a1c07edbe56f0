"""The manual's examples run, and its links lead somewhere."""

import re

import pytest

import gpulayout
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def fenced(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if fenced(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, monkeypatch):
    """A page's examples share their names, and run from the root of the repository."""
    monkeypatch.chdir(ROOT)
    names = {}
    for example in fenced(page, "python"):
        exec(compile(example, str(page), "exec"), names)


def test_the_json_example_is_an_input():
    example = fenced(ROOT / "docs" / "json.md", "json")[0]
    assert gpulayout.parse(example).blocks["Frame"].size == 16


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
