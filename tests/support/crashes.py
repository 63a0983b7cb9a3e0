"""An agent that is killed at a chosen crash point, and checks of the state afterwards."""

import collections
import contextlib
import functools
import http.client
import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import threading
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import libvirt

from support.api import KINDS, MERGE_PATCH, call
from support.command import BUILD, REPO, until
from support.daemons import stop_agent, write_config

CRASHING = BUILD / "tests/crash/dvpnode-crashing"
CONNECTION_ERRORS = OSError, http.client.HTTPException, json.JSONDecodeError
COMPARED_KINDS = "group instance vm vd vds vmbda vmop vi secret".split()
UID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def points_of(trace):
    seen = collections.Counter()
    for point in trace.split():
        seen[point] += 1
        yield f"{point}#{seen[point]}"


@functools.cache
def seed():
    """Returns DVPNODE_CRASH_SEED, or else the commit, so that each commit tries other points."""
    if chosen := os.environ.get("DVPNODE_CRASH_SEED"):
        return chosen
    try:
        words = "git", "-c", f"safe.directory={REPO}", "-C", REPO, "rev-parse", "HEAD"
        return subprocess.check_output(words, stderr=subprocess.DEVNULL, text=True)[:12]
    except (OSError, subprocess.CalledProcessError):
        return "0"


def draw(points, scenario, count):
    """Returns the points in the order in which to try them, and the number of kills to stop at.

    DVPNODE_CRASH_POINTS replaces `count` with another number, with `all` or with one point.
    """
    count = os.environ.get("DVPNODE_CRASH_POINTS", count)
    if count == "all":
        return points, len(points)
    if "#" in str(count):
        return [count], 1
    print(f"To draw the same points again: DVPNODE_CRASH_SEED={seed()}")

    # Unlike a shuffle, this keeps the order of the other points if a run has one commit more.
    def rank(point):
        return random.Random(f"{seed()} {scenario} {point}").random()

    return sorted(points, key=rank), int(count)


def sample(points, scenario, count):
    """For points that every run passes."""
    points, kills = draw(points, scenario, count)
    return points[:kills]


class CrashingAgent:
    """An agent that is restarted whenever it is killed. `on_death` runs before each restart."""

    def __init__(self, directory, settings, wrapper=()):
        self.state, self.plan = directory / "state", directory / "plan"
        self.trace = directory / "trace"
        self.words = [*wrapper, CRASHING, "serve", "--config", write_config(directory, settings)]
        self.environment = {**os.environ, "DVPNODE_CRASH_DIR": str(directory)}
        self.on_death, self.deaths, self.trouble = lambda: None, 0, None
        self.directory, self.config = directory, self.words[-1]
        self.start()

    def start(self):
        self.is_stopping = False
        self.process = subprocess.Popen(self.words, env=self.environment)
        self.supervisor = threading.Thread(target=self.supervise)
        self.supervisor.start()

    def supervise(self):
        killed = -signal.SIGKILL, 128 + signal.SIGKILL
        while (status := self.process.wait()) in killed and not self.is_stopping:
            try:
                self.on_death()
            except Exception as error:
                self.trouble = error
            self.process = subprocess.Popen(self.words, env=self.environment)
            self.deaths += 1
        if not self.is_stopping:
            self.trouble = AssertionError(f"the agent has ended with status {status}")

    def stop(self):
        self.is_stopping = True
        stop_agent(self.process)
        self.supervisor.join()
        assert not self.trouble

    @contextlib.contextmanager
    def dying_at(self, point):
        """If the agent passes the point during the block, it has been restarted afterwards."""
        deaths = self.deaths
        self.trace.write_text("")
        draft = self.plan.with_suffix(".new")
        draft.write_text(point)
        draft.rename(self.plan)
        try:
            yield
        finally:
            try:
                self.plan.unlink()
            except FileNotFoundError:
                until(lambda: self.deaths > deaths, interval=0.01)

    @contextlib.contextmanager
    def backing_up(self):
        """Takes a backup after each commit. Yields a list that gets their paths after the block."""
        directory, hook, backups = self.directory / "backups", self.directory / "after-commit", []
        directory.mkdir()
        name = f"{directory}/$(ls {directory} | wc -l).db"
        backup = f"{BUILD}/dvpnode backup --config {self.config} {name}"
        hook.write_text(f"#!/bin/sh\nexec {backup} >/dev/null\n")
        hook.chmod(0o755)
        yield backups
        hook.unlink()
        backups += sorted(directory.glob("*.db"), key=lambda path: int(path.stem))

    def stored(self, path=None):
        """Returns the objects in the database, or in the backup at `path`, by key."""
        address = f"file:{path or self.state / 'dvpnode.db'}?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            rows = database.execute("SELECT key, body FROM objects")
            return {key: json.loads(body) for key, body in rows}


def answered(request):
    """Retries a request as a controller would: until the first response, and never after it."""

    def attempt():
        with contextlib.suppress(*CONNECTION_ERRORS):
            return [request()]

    return until(attempt, interval=0.01)[0]


class Client:
    """An API client for a Space that retries its requests across agent crashes."""

    def __init__(self, space):
        self.space = space
        self.last_written_version = 0

    def send(self, method, label, *arguments, done_status=None):
        answer = answered(lambda: self.space.call(method, label, *arguments))
        assert answer.status in (200, 201, 202, done_status), answer.body
        self.last_written_version = int(answer.body["metadata"].get("resourceVersion", 0))

    def create(self, *documents):
        for each in documents:
            plural = f"{each['kind'].lower()}{'es' if each['kind'].endswith('s') else 's'}"
            kind = next(kind for kind, row in KINDS.items() if row[1] == plural)
            self.send("POST", kind, each, done_status=409)

    def edit(self, label, **spec):
        self.send("PATCH", label, {"spec": spec}, MERGE_PATCH)

    def delete(self, label):
        self.send("DELETE", label, done_status=404)

    def items(self, kind):
        return answered(lambda: call("GET", self.space.path(kind))).body["items"]

    def status(self, label):
        status = answered(lambda: self.space.call("GET", label)).body["status"]
        return status if isinstance(status, dict) else {}


def describe_object(obj):
    status = obj.get("status", {})
    return {
        "spec": obj.get("spec"),
        "deleting": "deletionTimestamp" in obj["metadata"],
        "observed": status.get("observedGeneration") == obj["metadata"]["generation"],
        "state": status.get("summary", {}).get("state"),
        "conditions": {each["type"]: each["status"] for each in status.get("conditions", [])},
        "gpus": len(status.get("gpus", [])),
        "lastStop": status.get("lastStop", {}).get("reason"),
        **{field: status.get(field) for field in ("phase", "capacity", "usedBy")},
    }


def describe_domain(domain):
    xml = ElementTree.fromstring(domain.XMLDesc())
    disks = [(each, each.find("source")) for each in xml.iter("disk")]
    paths = [source.get("file") for _, source in disks if source is not None]
    log = Path(f"/var/log/libvirt/qemu/{domain.name()}.log")
    return {
        "state": domain.state()[0],
        "starts": log.read_text().count(": starting up libvirt") if log.exists() else 0,
        "size": (xml.find("vcpu").get("current"), xml.find("currentMemory").text),
        "disks": [(path, path.endswith(".iso") or domain.blockInfo(path)[0]) for path in paths],
    }


def comparable_state(client, state, connection):
    """Returns the state that two runs of a scenario must agree on, with names in place of UIDs."""
    objects = {
        f"{kind}/{each['metadata']['name']}": each
        for kind in COMPARED_KINDS
        for each in client.items(kind)
    }
    try:
        domains = {each.name(): describe_domain(each) for each in connection.listAllDomains()}
        files = [str(path.relative_to(state)) for path in state.glob("*/**/*")]
    except (libvirt.libvirtError, FileNotFoundError):
        return None
    reservations = Path("/var/lib/libvirt/dnsmasq").glob("*.d/*")
    snapshot = {
        "objects": {label: describe_object(each) for label, each in objects.items()},
        "domains": domains,
        "files": [path for path in files if not path.startswith("recovery/")],
        "recovery records": sum(path.startswith("recovery/") for path in files),
        "reservations": len(list(reservations)),
        "claims": client.items("host")[0]["status"].get("allocated"),
    }
    names = {each["metadata"]["uid"]: f"<{label}>" for label, each in objects.items()}
    text = re.sub(UID, lambda uid: names.get(uid[0], uid[0]), json.dumps(snapshot))
    named = json.loads(re.sub(r"-retained-\w{5}", "-retained", text))
    return {**named, "files": sorted(named["files"])}


def differences(found, wanted, path=""):
    if not (isinstance(found, dict) and isinstance(wanted, dict)):
        return [] if found == wanted else [f"{path} is {found}, not {wanted}"]
    return [
        line
        for key in {**found, **wanted}
        for line in differences(found.get(key), wanted.get(key), f"{path} {key}")
    ]


class DiskChecker:
    """Keeps each Ready disk's file open, so that a recreated file cannot reuse its inode."""

    def __init__(self, state):
        self.directory, self.open_files = state / "disks", {}

    def note(self, stored):
        for key, obj in stored.items():
            uid, is_disk = obj["metadata"]["uid"], key.startswith("VirtualDisk")
            is_kept = is_disk and "deletionTimestamp" not in obj["metadata"]
            if is_kept and obj["status"]["phase"] == "Ready" and uid not in self.open_files:
                [path] = self.directory.glob(f"{uid}.*")
                self.open_files[uid] = path, os.open(path, os.O_PATH)

    def check_and_release(self, stored):
        uids = {obj["metadata"]["uid"] for obj in stored.values()}
        while self.open_files:
            uid, (path, descriptor) = self.open_files.popitem()
            is_same = path.exists() and os.path.samestat(path.stat(), os.fstat(descriptor))
            os.close(descriptor)
            assert is_same or uid not in uids, f"{path} was lost or recreated"


def check_gpu_claims(stored):
    machines = [obj for key, obj in stored.items() if key.startswith("VirtualMachine/")]
    claimed = [gpu["address"] for each in machines for gpu in each["status"].get("gpus", [])]
    assert len(claimed) == len(set(claimed)), claimed
