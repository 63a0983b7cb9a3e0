"""Each limit refuses, on an agent that the kernel kills if it takes more than a cap of memory."""

import contextlib
import http.client
import json
import os
import resource
import socket
import sqlite3
import uuid
from pathlib import Path

import pytest

from support import objects
from support.api import MERGE_PATCH, Connection, Watch, call
from support.command import BUILD, dvpnode, until
from support.daemons import frozen, private_agent
from support.space import Space
from support.users import acting_as

SETTINGS = "[network]\nbridge=unused\n"
MIB = 1 << 20
space = Space("default")


@pytest.fixture(autouse=True)
def many_descriptors():
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192), hard))


@pytest.fixture
def folder(imports):
    """One that other users can pass through."""
    path = imports / uuid.uuid4().hex[:8]
    path.mkdir(0o711)
    return path


@pytest.fixture
def agent(folder, monkeypatch):
    """A process whose data may not pass 128 MiB. ASan reserves far more, and has no cap."""
    is_sanitized = "sanitized" in BUILD.name
    cap = () if is_sanitized else ("prlimit", f"--data={128 * MIB}", f"--stack={MIB // 2}")
    with private_agent(folder, monkeypatch, SETTINGS, ("prlimit", "--nofile=1024:", *cap)) as own:
        yield own


@pytest.fixture
def held():
    with contextlib.ExitStack() as stack:
        yield stack


def connect(held, text=b""):
    connection = held.enter_context(socket.socket(socket.AF_UNIX))
    connection.settimeout(90)
    connection.connect(os.environ["DVPNODE_SOCKET"])
    if text:
        connection.sendall(text)
    return connection


def read_answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def head(method, path, length=0):
    return f"{method} {path} HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n".encode()


def add_large_secret(name):
    assert space.call("POST", "secret", objects.secret(name, key="x" * 900_000)).status == 201


def check_too_many(response, cause):
    assert (response.status, response.headers["Retry-After"]) == (429, "1")
    assert cause in json.load(response)["message"]


BODIES = {
    "bytes": (" " * (3 * MIB) + "{}", 413, "3 MiB"),
    "depth": ("[" * 65 + "]" * 65, 400, "64 levels"),
    "endless depth": ("[" * 90_000, 400, "64 levels"),
    "values": ("[" + "{}," * (MIB - 1) + "0]", 413, "100,000 values"),
    "keys": (json.dumps({f"{n:x}": {} for n in range(200_000)}), 413, "100,000 values"),
    "just few enough": ('{"data":[' + "{}," * 49_000 + "0]}", 422, "data"),
}


def test_body_past_a_limit_is_refused(agent):
    for name, (body, status, cause) in BODIES.items():
        answer = space.call("POST", "secret", body)
        assert answer.status == status and cause in answer.body["message"], name
    assert space.names("secret") == []


def test_patch_cannot_multiply_an_object(agent):
    space.apply(objects.secret("a"))
    doublings = [{"op": "copy", "from": "/x", "path": f"/x/{n}"} for n in range(40)]
    patch = [{"op": "add", "path": "/x", "value": {}}, *doublings]
    answer = space.call("PATCH", "secret/a", patch, "application/json-patch+json")
    assert answer.status == 422 and "moves or copies more than" in answer.body["message"]


def test_head_past_its_limit_is_refused(agent, held):
    assert read_answer(connect(held, head("GET", "/" + "a" * 40_000))).status == 414
    request = b"GET /version HTTP/1.1\r\nHost: a\r\nA: " + b"a" * 40_000 + b"\r\n\r\n"
    assert read_answer(connect(held, request)).status == 431


def test_nobody_can_shut_out_those_with_other_rights(agent, held):
    for groups, most in ((), 16), (("dvpnode-view",), 256), (("dvpnode",), 512):
        with acting_as(*groups):
            crowd = [connect(held, head("GET", "/version")) for _ in range(most)]
            assert {read_answer(each).status for each in crowd} == {200 if groups else 403}
            check_too_many(read_answer(connect(held)), f"has {most} connections")
    with frozen(agent.pid):
        held.close()
    until(lambda: dvpnode("get", "vmclass", status=None).returncode == 0, timeout=30)


def test_watchers_leave_room_for_calls(agent, held):
    path = space.path("secret?watch=1")
    for groups, most in (("dvpnode-view",), 192), (("dvpnode",), 384):
        with acting_as(*groups):
            watches = [held.enter_context(Watch(space.path("vd?watch=1"))) for _ in range(most)]
            refused = read_answer(connect(held, head("GET", space.path("vd?watch=1"))))
            check_too_many(refused, f"serves {most} watches")
            assert space.names("vd") == []
    watches[0].__exit__()
    until(lambda: read_answer(connect(held, head("GET", path))).status == 200)


def test_stalled_large_bodies_hold_up_no_usual_request(agent, held):
    start = head("POST", space.path("secret"), 3 * MIB) + b" " * (3 * MIB - 1)
    stalled = [connect(held, start) for _ in range(60)]
    space.apply(objects.secret("small", key="value"))
    for connection in stalled:
        connection.sendall(b" ")
    # Which ones had room depends on the order in which their ends were read.
    refused = [answer for answer in map(read_answer, stalled) if answer.status != 400]
    assert len(refused) >= 50
    for answer in refused:
        check_too_many(answer, "24 MiB")
    held.close()
    large = objects.secret("large", key="x" * 900_000)
    until(lambda: space.call("POST", "secret", large).status == 201)


def test_clients_that_do_not_read_hold_up_no_one(agent, held):
    add_large_secret("large")
    space.apply(objects.secret("small"))
    for label in "secret/large", "secret", "secret?watch=1":
        for _ in range(120):
            connect(held, head("GET", space.path(label)))
    connect(held, b"GET /vers")
    space.patch("secret/small", {"stringData": {"key": "value"}})
    assert space.get("secret/small")["data"]
    held.close()
    until(lambda: space.call("GET", "secret/large").status == 200)


@pytest.mark.slow
def test_idle_connection_is_closed_and_a_quiet_watch_is_not(agent, held):
    watch = held.enter_context(Watch(space.path("secret?watch=1")))
    idle = connect(held), connect(held, b"GET /ver"), connect(held, head("POST", "/", 9) + b"{")
    assert [each.recv(1) for each in idle] == [b""] * 3
    space.apply(objects.secret("a"))
    assert next(watch)["type"] == "ADDED"


def fill_database(folder, count, size):
    def row(name):
        secret = objects.make("v1", "Secret", name, type="Opaque", data={"key": "A" * size})
        secret["metadata"].update(namespace="default", uid=str(uuid.uuid4()), resourceVersion="1")
        return f"Secret/default/{name}", json.dumps(secret, separators=(",", ":"))

    with contextlib.closing(sqlite3.connect(Path(folder, "state/dvpnode.db"))) as database:
        with database:
            rows = (row(f"filler-{number}") for number in range(count))
            database.executemany("INSERT INTO objects VALUES (?, ?)", rows)


def check_controls_work():
    for words in ("cordon",), ("drain", "--stop"), ("shutdown",), ("shutdown", "--cancel"):
        dvpnode(*words)
    (host,) = space.names("host")
    taint = {"key": "dvpnode.io/drained", "effect": "NoExecute"}
    space.patch(f"host/{host}", {"spec": {"taints": [taint]}})
    dvpnode("uncordon")

    for _ in range(8):
        space.run("stop", "node", "--timeout=60s")
    assert len(space.names("vmop")) <= 4
    assert space.call("POST", "vmop", objects.operation("a", "absent", "Stop")).status == 403
    padded = objects.with_metadata(
        objects.operation("a", "node", "Stop"), annotations={"note": "x" * 5000}
    )
    assert space.call("POST", "vmop", padded).status == 403

    space.edit(runPolicy="AlwaysOff")
    space.run("annotate", "vm/node", "dvpnode.io/paused=true")
    space.run("annotate", "secret/filler-50", "dvpnode.io/paused=true")


def check_controls_store_nothing_else():
    marks = {"metadata": {"annotations": {"dvpnode.io/paused": "true", "note": "x"}}}
    assert space.call("PATCH", "vd/node", marks, MERGE_PATCH).status == 403
    (host,) = space.names("host")
    taints = [{"key": f"taint-{n}", "effect": "PreferNoSchedule"} for n in range(1000)]
    answer = space.call("PATCH", f"host/{host}", {"spec": {"taints": taints}}, MERGE_PATCH)
    assert answer.status == 403


@pytest.mark.slow
@pytest.mark.parametrize(
    "count, size, cause", [(100_000, 4, "100,000 objects"), (256, MIB, "256 MiB")], ids=str
)
def test_full_store_takes_only_controls_until_something_is_deleted(
    folder, monkeypatch, count, size, cause
):
    with private_agent(folder, monkeypatch, SETTINGS):
        space.start_blank(runPolicy="Manual", wait=None)
        space.wait("vd/node")
    fill_database(folder, count, size)
    # The first reconcile of 100,000 objects takes about 130 MiB.
    cap = "prlimit", f"--data={192 * MIB}", f"--stack={MIB // 2}"
    with private_agent(folder, monkeypatch, SETTINGS, () if "sanitized" in BUILD.name else cap):
        answer = space.call("POST", "secret", objects.secret("new"))
        assert answer.status == 403 and cause in answer.body["message"]
        check_controls_work()
        if size == MIB:
            check_controls_store_nothing_else()
        shrunk = call("PATCH", space.path("secret/filler-0"), {"data": None}, MERGE_PATCH)
        assert shrunk.status == 200
        for number in range(1, 40):
            assert space.call("DELETE", f"secret/filler-{number}").status == 200
        assert space.call("POST", "secret", objects.secret("new")).status == 201


def test_list_of_a_large_store_is_written_as_it_is_read(agent):
    for number in range(40):
        add_large_secret(f"large-{number}")
    connection = Connection()
    connection.request("GET", space.path("secret"))
    assert len(json.load(connection.getresponse())["items"]) == 40
