"""An agent that dies at a chosen point, and what there is to compare afterwards."""

import collections
import contextlib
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
from support.command import BUILD, until
from support.daemons import stop_agent, write_config

CRASHING = BUILD / "tests/crash/dvpnode-crashing"
CUT_OFF = OSError, http.client.HTTPException, json.JSONDecodeError
COMPARED = "group instance vm vd vds vmbda vmop vi secret".split()
UID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def points_of(trace):
    seen = collections.Counter()
    for point in trace.split():
        seen[point] += 1
        yield f"{point}#{seen[point]}"


def sample(points, story, count):
    """DVPNODE_CRASH_POINTS is a count, `all`, or one point. DVPNODE_CRASH_SEED picks others."""
    count = os.environ.get("DVPNODE_CRASH_POINTS", count)
    if count == "all":
        return points
    if "#" in str(count):
        return [count]
    chance = random.Random(f"{story} {os.environ.get('DVPNODE_CRASH_SEED')}")
    return chance.sample(sorted(points), min(int(count), len(points)))


class CrashingAgent:
    """It is started again whenever it is killed. `on_death` runs in between."""

    def __init__(self, folder, settings, wrapper=()):
        self.state, self.plan, self.trace = folder / "state", folder / "plan", folder / "trace"
        self.words = [*wrapper, CRASHING, "serve", "--config", write_config(folder, settings)]
        self.environment = {**os.environ, "DVPNODE_CRASH_DIR": str(folder)}
        self.on_death, self.deaths, self.trouble = lambda: None, 0, None
        self.folder, self.config = folder, self.words[-1]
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
            except AssertionError as error:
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
        self.trace.write_text("")
        draft = self.plan.with_suffix(".new")
        draft.write_text(point)
        draft.rename(self.plan)
        try:
            yield
        finally:
            self.plan.unlink(missing_ok=True)

    @contextlib.contextmanager
    def backing_up(self):
        """Takes a backup after each commit. The list has their paths once the block has ended."""
        folder, hook, backups = self.folder / "backups", self.folder / "after-commit", []
        folder.mkdir()
        name = f"{folder}/$(ls {folder} | wc -l).db"
        hook.write_text(f"#!/bin/sh\nexec {BUILD}/dvpnode backup --config {self.config} {name}\n")
        hook.chmod(0o755)
        yield backups
        hook.unlink()
        backups += sorted(folder.glob("*.db"), key=lambda path: int(path.stem))

    def stored(self, path=None):
        """The objects in the database, or in a backup, by key."""
        address = f"file:{path or self.state / 'dvpnode.db'}?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            rows = database.execute("SELECT key, body FROM objects")
            return {key: json.loads(body) for key, body in rows}


def answered(request):
    """Repeats a request as a controller would: until it gets an answer, and never after that."""

    def attempt():
        with contextlib.suppress(*CUT_OFF):
            return [request()]

    return until(attempt, interval=0.01)[0]


class Client:
    """Writes to a Space across the agent's deaths."""

    def __init__(self, space):
        self.space = space
        self.last_written_version = 0

    def send(self, method, label, *arguments, or_done=None):
        answer = answered(lambda: self.space.call(method, label, *arguments))
        assert answer.status in (200, 201, 202, or_done), answer.body
        self.last_written_version = int(answer.body["metadata"].get("resourceVersion", 0))

    def create(self, *documents):
        for each in documents:
            plural = f"{each['kind'].lower()}{'es' if each['kind'].endswith('s') else 's'}"
            kind = next(kind for kind, row in KINDS.items() if row[1] == plural)
            self.send("POST", kind, each, or_done=409)

    def edit(self, label, **spec):
        self.send("PATCH", label, {"spec": spec}, MERGE_PATCH)

    def delete(self, label):
        self.send("DELETE", label, or_done=404)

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


def picture(client, state, connection):
    """All that two runs of a story must agree on, with each UID replaced by its object's name."""
    objects = {
        f"{kind}/{each['metadata']['name']}": each
        for kind in COMPARED
        for each in client.items(kind)
    }
    try:
        domains = {each.name(): describe_domain(each) for each in connection.listAllDomains()}
        files = [str(path.relative_to(state)) for path in state.glob("*/**/*")]
    except (libvirt.libvirtError, FileNotFoundError):
        return None
    reservations = Path("/var/lib/libvirt/dnsmasq").glob("*.d/*")
    whole = {
        "objects": {label: describe_object(each) for label, each in objects.items()},
        "domains": domains,
        "files": [path for path in files if not path.startswith("recovery/")],
        "recovery records": sum(path.startswith("recovery/") for path in files),
        "reservations": len(list(reservations)),
        "claims": client.items("host")[0]["status"].get("allocated"),
    }
    names = {each["metadata"]["uid"]: f"<{label}>" for label, each in objects.items()}
    text = re.sub(UID, lambda uid: names.get(uid[0], uid[0]), json.dumps(whole))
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


class DiskKeeper:
    """Holds the file of each disk that has been Ready, so that a new one cannot pass for it."""

    def __init__(self, state):
        self.folder, self.held = state / "disks", {}

    def note(self, stored):
        for key, obj in stored.items():
            uid, is_disk = obj["metadata"]["uid"], key.startswith("VirtualDisk")
            is_kept = is_disk and "deletionTimestamp" not in obj["metadata"]
            if is_kept and obj["status"]["phase"] == "Ready" and uid not in self.held:
                [path] = self.folder.glob(f"{uid}.*")
                self.held[uid] = path, os.open(path, os.O_PATH)

    def check_and_release(self, stored):
        uids = {obj["metadata"]["uid"] for obj in stored.values()}
        while self.held:
            uid, (path, descriptor) = self.held.popitem()
            is_same = path.exists() and os.path.samestat(path.stat(), os.fstat(descriptor))
            os.close(descriptor)
            assert is_same or uid not in uids, f"{path} is lost, or made anew"


def check_gpu_claims(stored):
    machines = [obj for key, obj in stored.items() if key.startswith("VirtualMachine/")]
    claimed = [gpu["address"] for each in machines for gpu in each["status"].get("gpus", [])]
    assert len(claimed) == len(set(claimed)), claimed
