"""The manual's examples. A `sh` block runs here; a `console` block needs a host of its own."""

import os
import re
import shutil
import textwrap

import pytest

from support import objects
from support.command import REPO, dvpnode, run
from support.space import Space

PAGES = [REPO / "README.md", REPO / "CHANGELOG.md", *sorted((REPO / "docs").glob("*.md"))]
BOOTS_DEBIAN = {"quickstart"}
NEEDS_A_VM = {"power"}


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```$", page.read_text(), re.M | re.S)
    return [textwrap.dedent(text) for _, text in found]


def pages_with_commands():
    return [
        pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem in BOOTS_DEBIAN))
        for page in PAGES
        if blocks(page, "sh")
    ]


def all_objects():
    return dvpnode("get", "instance,vm,vd,vi,cvi,class,secret", "-A", "-o", "name").stdout


@pytest.mark.parametrize("page", pages_with_commands())
def test_commands_run_and_leave_nothing_behind(page, tmp_path, tiny_image):
    shutil.copytree(REPO / "examples", tmp_path / "examples")
    shutil.copy(tiny_image, tmp_path / "debian-12.qcow2")
    before, default = all_objects(), Space("default")
    if page.stem in NEEDS_A_VM:
        default.apply(*objects.blank_machine("worker-1"))
    try:
        script = "".join(blocks(page, "sh"))
        environment = {**os.environ, "HOME": str(tmp_path)}
        run("bash", "-eux", "-c", script, cwd=tmp_path, env=environment, input="", timeout=900)
        assert page.stem in NEEDS_A_VM or all_objects() == before
    finally:
        default.clear()


def test_manifests_are_valid():
    manifests = [text for page in PAGES for text in blocks(page, "yaml") if "apiVersion:" in text]
    dvpnode("validate", "-f", "-", input="---\n".join(manifests))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, REPO / "CONTRIBUTING.md"], ids=lambda page: page.stem)
def test_links_are_not_broken(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
