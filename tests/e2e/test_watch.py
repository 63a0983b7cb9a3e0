import contextlib
import os
import re
from pathlib import Path

from support import objects
from support.api import Watch
from support.command import run, until
from support.daemons import pid_of, restart_agent


def summary(event):
    return event["type"], event["object"]["metadata"].get("name")


def test_watch_resumes_from_a_list_and_misses_nothing(space):
    space.apply(objects.secret("old"))
    version = space.get("secret")["metadata"]["resourceVersion"]
    space.apply(objects.secret("new"))
    with Watch(space.path(f"secret?watch=true&resourceVersion={version}")) as watch:
        space.patch("secret/new", {"immutable": True})
        space.run("delete", "secret/old")
        events = [next(watch) for _ in range(3)]
    assert [summary(event) for event in events] == [
        ("ADDED", "new"),
        ("MODIFIED", "new"),
        ("DELETED", "old"),
    ]
    versions = [int(event["object"]["metadata"]["resourceVersion"]) for event in events]
    assert versions == sorted(set(versions))


def test_objects_enter_and_leave_a_selector(space):
    space.apply(objects.with_metadata(objects.secret("a"), labels={"on": "1"}), objects.secret("b"))
    with Watch(space.path("secret?watch=1&labelSelector=on&sendInitialEvents=true")) as watch:
        space.patch("secret/a", {"metadata": {"labels": None}})
        space.patch("secret/b", {"metadata": {"labels": {"on": "1"}}})
        assert [summary(next(watch)) for _ in range(4)] == [
            ("ADDED", "a"),
            ("BOOKMARK", None),
            ("DELETED", "a"),
            ("ADDED", "b"),
        ]


def test_watch_ends_at_its_timeout(space):
    with Watch(space.path("secret?watch=1&timeoutSeconds=1")) as watch:
        assert list(watch) == []


def test_resource_version_from_before_a_restart_is_expired(space):
    version = space.get("secret")["metadata"]["resourceVersion"]
    space.apply(objects.secret("a"))
    restart_agent()
    answer = space.call("GET", f"secret?watch=1&resourceVersion={version}")
    assert (answer.status, answer.body["reason"]) == (410, "Expired")


def test_stalled_watcher_blocks_no_writes_and_gets_a_410(space):
    with Watch(space.path("secret?watch=1")) as watch:
        space.apply(objects.secret("a"))
        for letter in "abcdefghijklmnopqrst":
            space.patch("secret/a", {"stringData": {"key": letter * 900_000}})
        assert list(watch)[-1]["object"]["code"] == 410


def test_sockets_of_disconnected_watchers_are_closed(space):
    def agent_sockets():
        """Returns the inodes of the sockets that the agent has open."""
        targets = []
        for descriptor in Path(f"/proc/{pid_of('DVPNODE_PIDFILE')}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                targets.append(os.readlink(descriptor))
        return set(re.findall(r"socket:\[(\d+)\]", " ".join(targets)))

    with contextlib.ExitStack() as stack:
        watches = [stack.enter_context(Watch(space.path("secret?watch=1"))) for _ in range(50)]
        # Each line ends with the address and inode of a socket, and then those of its peer.
        lines = run("ss", "--unix", "--no-header").stdout.splitlines()
        peers = {words[-3]: words[-1] for words in map(str.split, lines)}
        accepted = {peers[str(os.fstat(each.response.fileno()).st_ino)] for each in watches}
        assert len(accepted & agent_sockets()) == 50
    # The agent closes any idle connection after 60 s, which must not pass for noticing the end.
    until(lambda: not accepted & agent_sockets(), timeout=30)
