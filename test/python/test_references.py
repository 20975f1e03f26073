"""The generated pages are current, and the manual's links lead somewhere."""

import re

import pytest
from references.common import ROOT
from references.pages import FOLDER, PAGES, generate

MANUAL = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text("utf-8"), flags=re.M | re.S)


def links(page):
    """Each as a path and an anchor."""
    targets = re.findall(r"\]\(([^)\s:#]*)#?([^)\s:]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_page_is_current(name):
    assert (FOLDER / name).read_text("utf-8") == generate(name), "run `make docs`"


def test_every_reference_page_is_generated():
    assert {page.name for page in FOLDER.iterdir()} == set(PAGES)


def test_links_resolve():
    broken = [
        f"{page.name}: {path}#{anchor}"
        for page in MANUAL
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    readme = ROOT / "README.md"
    assert set(MANUAL) - {path for path, _ in links(readme)} == {readme}
