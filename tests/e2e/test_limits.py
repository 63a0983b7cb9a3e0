"""The API's limits, tested on an agent that dies if it exceeds a memory cap."""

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
def directory(imports):
    """A directory that other users can traverse."""
    path = imports / uuid.uuid4().hex[:8]
    path.mkdir(0o711)
    return path


@pytest.fixture
def agent(directory, monkeypatch):
    """An agent with a 128 MiB data limit. An ASan build reserves far more, so it gets no limit."""
    is_sanitized = "sanitized" in BUILD.name
    cap = () if is_sanitized else ("prlimit", f"--data={128 * MIB}", f"--stack={MIB // 2}")
    with private_agent(
        directory, monkeypatch, SETTINGS, ("prlimit", "--nofile=1024:", *cap)
    ) as process:
        yield process


@pytest.fixture
def sockets():
    with contextlib.ExitStack() as stack:
        yield stack


def connect(sockets, text=b""):
    connection = sockets.enter_context(socket.socket(socket.AF_UNIX))
    connection.settimeout(90)
    connection.connect(os.environ["DVPNODE_SOCKET"])
    if text:
        connection.sendall(text)
    return connection


def read_response(connection):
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


def test_body_over_a_limit_is_refused(agent):
    for name, (body, status, cause) in BODIES.items():
        response = space.call("POST", "secret", body)
        assert response.status == status and cause in response.body["message"], name
    assert space.names("secret") == []


def test_json_patch_cannot_grow_an_object_exponentially(agent):
    space.apply(objects.secret("a"))
    doublings = [{"op": "copy", "from": "/x", "path": f"/x/{n}"} for n in range(40)]
    patch = [{"op": "add", "path": "/x", "value": {}}, *doublings]
    response = space.call("PATCH", "secret/a", patch, "application/json-patch+json")
    assert response.status == 422 and "moves or copies more than" in response.body["message"]


def test_oversized_request_line_or_header_is_refused(agent, sockets):
    assert read_response(connect(sockets, head("GET", "/" + "a" * 40_000))).status == 414
    request = b"GET /version HTTP/1.1\r\nHost: a\r\nA: " + b"a" * 40_000 + b"\r\n\r\n"
    assert read_response(connect(sockets, request)).status == 431


def test_each_access_level_has_its_own_connection_limit(agent, sockets):
    for groups, limit in ((), 16), (("dvpnode-view",), 256), (("dvpnode",), 512):
        with acting_as(*groups):
            connections = [connect(sockets, head("GET", "/version")) for _ in range(limit)]
            assert {read_response(each).status for each in connections} == {200 if groups else 403}
            check_too_many(read_response(connect(sockets)), f"has {limit} connections")
    with frozen(agent.pid):
        sockets.close()
    until(lambda: dvpnode("get", "vmclass", status=None).returncode == 0, timeout=30)


def test_watch_limit_leaves_connections_for_other_requests(agent, sockets):
    path = space.path("secret?watch=1")
    for groups, limit in (("dvpnode-view",), 192), (("dvpnode",), 384):
        with acting_as(*groups):
            watches = [sockets.enter_context(Watch(space.path("vd?watch=1"))) for _ in range(limit)]
            refused = read_response(connect(sockets, head("GET", space.path("vd?watch=1"))))
            check_too_many(refused, f"serves {limit} watches")
            assert space.names("vd") == []
    watches[0].__exit__()
    until(lambda: read_response(connect(sockets, head("GET", path))).status == 200)


def test_stalled_large_bodies_do_not_block_small_requests(agent, sockets):
    start = head("POST", space.path("secret"), 3 * MIB) + b" " * (3 * MIB - 1)
    stalled = [connect(sockets, start) for _ in range(60)]
    space.apply(objects.secret("small", key="value"))
    for connection in stalled:
        connection.sendall(b" ")
    # Which bodies fit within the limit depends on the order in which the agent read their ends.
    refused = [response for response in map(read_response, stalled) if response.status != 400]
    assert len(refused) >= 50
    for response in refused:
        check_too_many(response, "24 MiB")
    sockets.close()
    large = objects.secret("large", key="x" * 900_000)
    until(lambda: space.call("POST", "secret", large).status == 201)


def test_clients_that_do_not_read_do_not_block_others(agent, sockets):
    add_large_secret("large")
    space.apply(objects.secret("small"))
    for label in "secret/large", "secret", "secret?watch=1":
        for _ in range(120):
            connect(sockets, head("GET", space.path(label)))
    connect(sockets, b"GET /vers")
    space.patch("secret/small", {"stringData": {"key": "value"}})
    assert space.get("secret/small")["data"]
    sockets.close()
    until(lambda: space.call("GET", "secret/large").status == 200)


@pytest.mark.slow
def test_idle_connection_is_closed_and_a_quiet_watch_is_not(agent, sockets):
    watch = sockets.enter_context(Watch(space.path("secret?watch=1")))
    idle = (
        connect(sockets),
        connect(sockets, b"GET /ver"),
        connect(sockets, head("POST", "/", 9) + b"{"),
    )
    assert [each.recv(1) for each in idle] == [b""] * 3
    space.apply(objects.secret("a"))
    assert next(watch)["type"] == "ADDED"


def fill_database(directory, count, size):
    def row(name):
        secret = objects.make("v1", "Secret", name, type="Opaque", data={"key": "A" * size})
        secret["metadata"].update(namespace="default", uid=str(uuid.uuid4()), resourceVersion="1")
        return f"Secret/default/{name}", json.dumps(secret, separators=(",", ":"))

    with contextlib.closing(sqlite3.connect(Path(directory, "state/dvpnode.db"))) as database:
        with database:
            rows = (row(f"filler-{number}") for number in range(count))
            database.executemany("INSERT INTO objects VALUES (?, ?)", rows)


def check_control_requests_work():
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


def check_control_requests_store_nothing_else():
    patch = {"metadata": {"annotations": {"dvpnode.io/paused": "true", "note": "x"}}}
    assert space.call("PATCH", "vd/node", patch, MERGE_PATCH).status == 403
    (host,) = space.names("host")
    taints = [{"key": f"taint-{n}", "effect": "PreferNoSchedule"} for n in range(1000)]
    response = space.call("PATCH", f"host/{host}", {"spec": {"taints": taints}}, MERGE_PATCH)
    assert response.status == 403


@pytest.mark.slow
@pytest.mark.parametrize(
    "count, size, cause", [(100_000, 4, "100,000 objects"), (256, MIB, "256 MiB")], ids=str
)
def test_full_store_accepts_only_control_requests_until_objects_are_deleted(
    directory, monkeypatch, count, size, cause
):
    with private_agent(directory, monkeypatch, SETTINGS):
        space.start_blank(runPolicy="Manual", wait=None)
        space.wait("vd/node")
    fill_database(directory, count, size)
    # The first reconcile of 100,000 objects takes about 130 MiB.
    cap = "prlimit", f"--data={192 * MIB}", f"--stack={MIB // 2}"
    with private_agent(directory, monkeypatch, SETTINGS, () if "sanitized" in BUILD.name else cap):
        response = space.call("POST", "secret", objects.secret("new"))
        assert response.status == 403 and cause in response.body["message"]
        check_control_requests_work()
        if size == MIB:
            check_control_requests_store_nothing_else()
        shrunk = call("PATCH", space.path("secret/filler-0"), {"data": None}, MERGE_PATCH)
        assert shrunk.status == 200
        for number in range(1, 40):
            assert space.call("DELETE", f"secret/filler-{number}").status == 200
        assert space.call("POST", "secret", objects.secret("new")).status == 201


def test_list_of_a_large_store_is_streamed(agent):
    for number in range(40):
        add_large_secret(f"large-{number}")
    connection = Connection()
    connection.request("GET", space.path("secret"))
    assert len(json.load(connection.getresponse())["items"]) == 40
