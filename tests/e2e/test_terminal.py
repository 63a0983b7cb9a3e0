"""What tables and waits look like on a terminal."""

import pytest

from support import objects
from support.terminal import Terminal

GREEN, ERASE_LINE = "\x1b[32m", "\r\x1b[K"


def shown(space, *args, **options):
    with Terminal(space, *args, **options) as terminal:
        assert terminal.end() == 0
        return terminal.shown(), terminal.lines()


@pytest.mark.parametrize("columns", [40, 60, 80, 200])
def test_tables_fit_and_keep_names_whole(space, columns):
    name = "a-disk-with-a-rather-long-name"
    space.apply(objects.disk(name, storageClassName="absent"))
    space.wait_message(f"vd/{name}", "does not exist")
    message = space.status(f"vd/{name}")["summary"]["message"]
    assert message in space.run("get", "vd").stdout

    for args, is_whole in (["vd"], columns == 200), (["vd", "-owide"], True), (["ev"], True):
        _, lines = shown(space, "get", *args, columns=columns)
        assert max(map(len, lines)) <= columns
        text = " ".join(" ".join(lines).split())
        assert name in text and (message in text or not is_whole and "..." in text)


def test_colour_follows_the_terminal_and_no_color(space):
    space.apply(objects.disk("a"))
    space.wait("vd/a")
    coloured, lines = shown(space, "get", "vd")
    assert f"{GREEN}Ready" in coloured and lines[0].index("PHASE") == lines[1].index("Ready")
    for variables in {"NO_COLOR": "1"}, {"TERM": "dumb"}:
        assert "\x1b" not in shown(space, "get", "vd", **variables)[0]
    assert "\x1b" not in shown(space, "get", "vd", "-ojson")[0] + space.run("get", "vd").stdout


def test_long_wait_shows_its_reason_on_one_line_and_erases_it(space):
    space.apply(objects.disk("a", storageClassName=space.name))
    args = "wait", "--for=condition=Ready", "--timeout=2m", "vd/a"
    with Terminal(space, *args, columns=40) as smart, Terminal(space, *args, TERM="dumb") as dumb:
        smart.expect("] virtualdisk/a: storageclass/", 2)
        dumb.expect(f"waiting: virtualdisk/a: storageclass/{space.name} does not exist")
        space.apply(objects.disk("a"))
        assert (smart.end(), dumb.end()) == (0, 0)
        *drawn, last = smart.shown().split(ERASE_LINE)
        assert max(map(len, drawn)) < 40 and last == "virtualdisk/a condition met\r\n"
        assert "\x1b" not in dumb.shown() and dumb.shown().count("does not exist") == 1
