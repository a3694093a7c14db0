"""The docs stay true to the code."""

import re

import pytest

from dynamics_node.parameters.reference import reference_page
from support.robots import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_parameter_reference_is_current():
    assert (ROOT / "docs/parameters.md").read_text(encoding="utf-8") == reference_page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)$", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
            ], link


def test_every_interface_field_is_commented():
    files = [*ROOT.glob("interfaces/msg/*.msg"), *ROOT.glob("interfaces/srv/*.srv")]
    assert files
    for file in files:
        for line in file.read_text(encoding="utf-8").splitlines():
            assert line.strip() in ("", "---") or "#" in line, f"{file.name}: {line}"


def test_every_service_is_in_the_node_reference():
    page = (ROOT / "docs/nodes.md").read_text(encoding="utf-8")
    for file in ROOT.glob("interfaces/srv/*.srv"):
        assert f"`{file.stem}`" in page
