"""Compares a live migration with `virsh migrate`, between the same two libvirtds."""

import contextlib
import http.client
import json
import re
import socket
import subprocess
import time
import uuid
import xml.etree.ElementTree as ElementTree

from bench.results import compare, heading, row
from support import objects
from support.command import run, until
from support.pair import two_hosts
from support.peer_host import SOCKET

TARGET = 1.15
MEMORY = "512Mi"
CASES = [("local", 0), ("shared", 0), ("local", 200), ("shared", 200)]
FLAGS = [
    *("--live", "--auto-converge", "--abort-on-error", "--bandwidth", "640"),
    *("--tls", "--tls-destination", "qemu.dvpnode.invalid", "--persistent", "--undefinesource"),
]
COPY_FLAGS = "--copy-storage-inc", "--migrate-disks", "sda"


def record_events(host):
    """Returns a file with QEMU's own events and their times. The recorder ends with the host."""
    log = host.scratch / "events"
    words = host.command("stdbuf", "-oL", "virsh", "qemu-monitor-event", "--loop")
    with log.open("w") as output:
        subprocess.Popen(words, stdout=output, stderr=subprocess.DEVNULL)
    return log


def last_event(log, name):
    times = re.findall(rf"^event {name} at ([0-9.]+) ", log.read_text(), re.M)
    return float(times[-1]) if times else 0


class Guest:
    def __init__(self, pair, logs):
        self.here, self.there, self.logs = pair.alpha, pair.beta, logs
        self.totals, self.downtimes = [], []

    def time_migration(self):
        began = time.time()
        self.totals.append(self.move())
        until(lambda: last_event(self.logs[self.there], "RESUME") > began)
        resumed = last_event(self.logs[self.there], "RESUME")
        self.downtimes.append(resumed - last_event(self.logs[self.here], "STOP"))
        self.here, self.there = self.there, self.here


class Instance(Guest):
    def __init__(self, pair, logs, storage, data_mib):
        super().__init__(pair, logs)
        space = self.here.space()
        node_class = objects.instance_class("timed", memory=MEMORY)
        node_class["spec"]["rootDisk"]["storageClass"] = storage
        script = (
            f"#!/bin/sh\nhead -c {data_mib}m /dev/urandom >/run/data\necho filled >/dev/ttyS0\n"
        )
        space.apply(node_class, objects.instance("node", "timed", cloudInit={"userData": script}))
        space.wait("instance/node")
        wait_until_filled(space.file("vm/node") / "serial.log")

    def move(self):
        """Times from the POST until a watch reports Completed, after the source's cleanup."""
        space, name = self.here.space(), str(uuid.uuid4())
        with contextlib.closing(http.client.HTTPConnection("localhost")) as watcher:
            watcher.sock = socket.socket(socket.AF_UNIX)
            watcher.sock.connect(str(self.here.path(SOCKET)))
            watcher.request("GET", space.path(f"vmop?watch=1&fieldSelector=metadata.name={name}"))
            events = watcher.getresponse()
            start = time.perf_counter()
            space.call("POST", "vmop", objects.operation(name, "node", "Migrate"))
            while "finishedAt" not in (status := json.loads(events.readline())["object"]["status"]):
                pass
        assert status["phase"] == "Completed", status
        return time.perf_counter() - start

    def remove(self):
        self.here.dvpnode("delete", "instance/node")
        for host in self.here, self.there:
            host.dvpnode("delete", "class/timed")


def wait_until_filled(log):
    until(lambda: log.exists() and b"filled\r" in log.read_bytes(), timeout=300)


class BareDomain(Guest):
    """A copy of the instance's domain that no agent manages. Creating its disks is not timed."""

    def __init__(self, pair, logs, storage):
        super().__init__(pair, logs)
        space, self.is_shared = self.here.space(), storage == "shared"
        self.disk = "/run/shared/bare.qcow2" if self.is_shared else "/run/home/bare.qcow2"
        xml = ElementTree.fromstring(self.here.virsh("dumpxml", "--inactive", space.domain("node")))
        self.size = space.status("vd/node-boot")["capacity"].removesuffix("i")
        self.base = space.file("cvi/tiny").name
        for host in pair.hosts:
            run("cp", space.file("vm/node") / "seed.iso", host.scratch / "bare.iso")
            (host.scratch / "bare.log").unlink(missing_ok=True)
        self.make_disk(self.here)

        xml.find("name").text = "bare"
        for parent, child in (".", "uuid"), (".", "metadata"), ("devices/interface", "mac"):
            xml.find(parent).remove(xml.find(f"{parent}/{child}"))
        for source, path in zip(
            xml.findall("devices/disk/source"), (self.disk, "/run/home/bare.iso")
        ):
            source.set("file", path)
        for log in xml.iter("log"):
            log.set("file", "/run/home/bare.log")
        (self.here.scratch / "bare.xml").write_bytes(ElementTree.tostring(xml))
        self.here.virsh("define", "/run/home/bare.xml")
        self.here.virsh("start", "bare")
        wait_until_filled(self.here.scratch / "bare.log")

    def make_disk(self, host):
        base = f"/run/home/state/images/{self.base}"
        form = host.space().status("cvi/tiny")["cache"]["format"]
        if self.is_shared:
            host.run("qemu-img", "convert", "-f", form, "-O", "qcow2", base, self.disk)
            # The XML of a shared disk keeps libvirt from changing the file's owner.
            host.run("chmod", "a+rw", self.disk)
        else:
            host.run("qemu-img", "create", "-fqcow2", "-b", base, "-F", form, self.disk, self.size)

    def move(self):
        if not self.is_shared:
            self.make_disk(self.there)
        source, target = (
            f"qemu+unix:///system?socket={host.path('/run/libvirt/libvirt-sock')}"
            for host in (self.here, self.there)
        )
        flags = *FLAGS, *(["--unsafe"] if self.is_shared else COPY_FLAGS)
        start = time.perf_counter()
        run("virsh", "-c", source, "migrate", *flags, "bare", target, f"tcp://{self.there.address}")
        return time.perf_counter() - start

    def remove(self):
        self.here.virsh("destroy", "bare")
        self.here.virsh("undefine", "bare")


def migration(rounds):
    heading(f"A live migration of {MEMORY}: median (range) of {rounds} rounds; target {TARGET}")
    row("", "dvpnode", "virsh migrate", "ratio")
    with two_hosts(same_paths=True) as pair:
        pair.introduce()
        logs = {host: record_events(host) for host in pair.hosts}
        for host in pair.hosts:
            host.dvpnode(
                "apply", documents=[objects.storage_class("shared", folder="shared", shared="true")]
            )
        for storage, data_mib in CASES:
            own = Instance(pair, logs, storage, data_mib)
            bare = BareDomain(pair, logs, storage)
            # The agents go first, as virsh needs the certificates that they give QEMU.
            for number in range(rounds):
                for guest in (bare, own) if number % 2 else (own, bare):
                    guest.time_migration()
            case = f"{storage} disk, {data_mib} MiB of data"
            compare(f"{case}: total", own.totals, bare.totals, TARGET)
            compare("  downtime", own.downtimes, bare.downtimes, TARGET)
            own.remove()
            bare.remove()
