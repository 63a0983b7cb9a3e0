"""logs -f, get -w and get events."""

import json
import signal

import pytest
import yaml

from support import objects
from support.api import Connection
from support.daemons import down, restart_agent
from support.terminal import Background


@pytest.fixture
def log(space):
    """The serial log of a stopped VM, which only the test writes to."""
    space.start_blank()
    space.run("stop", "node", "--force")
    path = space.file("vm/node") / "serial.log"
    path.unlink()
    return path


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_followed_log_has_no_gap_or_repeat_through_rotation_and_restarts(space, log):
    log.write_text("skipped\none\n")
    bulk = "".join(f"line {number}\n" for number in range(100_000))
    with Background(space, "logs", "-f", "node", "--tail=1") as follower:
        follower.expect("one\n")
        append(log, "two\x1b[3")
        follower.expect("two")
        log.rename(f"{log}.0")
        append(log, "1m\n" + bulk)
        follower.expect("line 99999\n")
        with down("DVPNODE_PIDFILE"):
            follower.expect("the agent does not answer")
            append(log, "three\n")
            log.rename(f"{log}.0")
            append(log, "four\n")
        restart_agent(signal.SIGTERM)
        append(log, "five\n")
        follower.expect("five\n")
        assert follower.output() == f"one\ntwo\n{bulk}three\nfour\nfive\n"
        space.run("delete", "vm/node")
        assert follower.end() == 0 and "has been deleted" in follower.shown()
    assert "not found" in space.run("logs", "-f", "node", status=1).stderr


def test_log_route_takes_a_tail_and_a_position(space, log):
    def read(query):
        connection = Connection()
        connection.request("GET", space.path(f"vm/node/log?{query}"))
        with connection.getresponse() as response:
            return response.read(), response.headers["Dvpnode-Log-Position"]

    assert read("")[0] == b""
    log.write_text("one\ntwo\nopen")
    assert read("tailLines=0")[0] == b""
    assert read("tailLines=9")[0] == b"one\ntwo\nopen"
    text, position = read("tailLines=2")
    file, offset = position.split(":")
    assert (text, offset) == (b"two\nopen", "4")
    assert read(f"position={file}:8&follow=true&timeoutSeconds=1")[0] == b"open"
    assert read(f"position={file}:999")[0] == b""
    for query in "position=here", "tailLines=-1", "timeoutSeconds=soon":
        rejection = space.call("GET", f"vm/node/log?{query}")
        assert rejection.status == 400 and query.partition("=")[0] in rejection.body["message"]


def test_watch_prints_each_change_once_through_a_restart_of_the_agent(space):
    space.apply(objects.secret("kept"), objects.secret("lost"))
    with Background(space, "get", "secrets", "-w", "-oname", "--output-watch-events") as watch:
        watch.expect("ADDED secret/lost")
        space.patch("secret/kept", {"metadata": {"labels": {"a": "b"}}})
        watch.expect("MODIFIED")
        with down("DVPNODE_PIDFILE"):
            watch.expect("the agent does not answer")
            watch.process.send_signal(signal.SIGSTOP)
        space.run("delete", "secret/lost")
        space.apply(objects.secret("new"))
        watch.process.send_signal(signal.SIGCONT)
        watch.expect("DELETED")
        assert watch.output().splitlines() == [
            "ADDED secret/kept",
            "ADDED secret/lost",
            "MODIFIED secret/kept",
            "ADDED secret/new",
            "DELETED secret/lost",
        ]


def test_watched_table_has_one_heading_and_only_what_was_selected(space):
    with Background(space, "get", "vd", "-w", "-l", "x=1") as watch:
        watch.expect("Nothing found yet.")
        space.apply(objects.disk("b"), objects.with_metadata(objects.disk("a"), labels={"x": "1"}))
        watch.expect(" Ready ")
        space.run("delete", "vd/a")
        watch.expect("Deleted")
        heading, *rows = watch.output().splitlines()
    assert {row.split()[0] for row in rows} == {"a"} and rows[-1].split() == ["a", "Deleted"]
    assert heading.index("PHASE") == next(row for row in rows if " Ready " in row).index("Ready")


def test_watch_prints_documents_and_ends_at_its_timeout(space):
    space.apply(objects.secret("a"), objects.secret("b"), objects.secret("c"))
    words = "get", "secrets", "-w", "--timeout=1s"
    documents = yaml.safe_load_all(space.run(*words, "a", "b", "-oyaml").stdout)
    assert list(documents) == [space.get("secret/a"), space.get("secret/b")]
    change = json.loads(space.run(*words, "c", "-ojson", "--output-watch-events").stdout)
    assert change == {"type": "ADDED", "object": space.get("secret/c")}
    assert "not found" in space.run(*words, "d", status=1).stderr


def test_events_are_listed_oldest_first_and_can_be_filtered(space):
    for name in "z", "a":
        space.apply(objects.disk(name))
        space.wait(f"vd/{name}")
    heading, *rows = space.run("get", "events").stdout.splitlines()
    assert heading.split() == "LAST SEEN TYPE REASON OBJECT MESSAGE".split()
    subjects = [row.split()[3] for row in rows]
    assert subjects == sorted(subjects, reverse=True) and set(subjects) == {"vd/z", "vd/a"}

    chosen = space.run("get", "ev", "--for", "vd/a", "--field-selector", "reason=Ready").stdout
    assert [row.split()[2:4] for row in chosen.splitlines()[1:]] == [["Ready", "vd/a"]]
    with Background(space, "get", "events", "-w", "--for=vd/later") as watch:
        watch.expect("Nothing found yet.")
        space.apply(objects.disk("other"), objects.disk("later"))
        watch.expect("ready for use")
        assert {row.split()[3] for row in watch.output().splitlines()[1:]} == {"vd/later"}
