"""A host that a released dvpnode fills with every kind of object, and that is then upgraded."""

import contextlib
import hashlib
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import groups, hosts, objects, storage
from support.api import call, is_idle
from support.command import REPO, dvpnode, run, until, virsh
from support.daemons import private_agent, remove_network
from support.loaded_guest import read_stamps, write_stamps
from support.releases import list_objects, served_kinds, using
from support.space import Space

NETWORK, FIXED_ADDRESS = "upgrade", "10.81.0.77"
USER_DATA = "#!/bin/sh\necho hello\n"
RUNNING = "master", "pool-0", "pool-1", "fixed"
DISK_COUNTS = {"master": 4, "pool-0": 1, "pool-1": 1, "fixed": 1, "stopped": 3}
STORAGE_MARKER = ".dvpnode-storage"


def with_gpus(name, count):
    """No VM can start with synthetic GPUs. test_upgrade_vfio.py covers a running VM with GPUs."""
    gpus = objects.gpus("any") * count
    return objects.blank_machine(name, runPolicy="AlwaysOff", bootloader="EFI", gpus=gpus)


def stamps(space, name):
    return space.shell(read_stamps(), name).split()


def wait_for_guest(space, name, boot=1):
    """Attached disks are plugged in after the start."""
    space.report(name, boot)
    until(lambda: len(space.shell("ls /dev/sd?", name).split()) == DISK_COUNTS[name])


def guest_report(space, name):
    """Returns the lines of the guest's current report."""
    return space.shell("report", name).replace("tiny: ", "").splitlines()


def add_classes_and_images(space, imports):
    tiny = shutil.copy(run(REPO / "scripts/images", "tiny").stdout.strip(), imports)
    kept = objects.storage_class("kept", folder="more", format="raw", provisioning="preallocated")
    space.apply(
        objects.image("tiny", f"file://{tiny}", kind="ClusterVirtualImage"),
        {**kept, "reclaimPolicy": "Retain"},
        objects.storage_class("limited", iops="3000"),
        objects.machine_class("modelled", "Model", {"model": "qemu64"}),
        objects.priority_class("high", 10),
    )
    storage.import_bytes(space, imports, storage.content(1))


def add_guests(space):
    disks = {
        "etcdDisk": {"size": "48Mi", "storageClass": "kept"},
        "additionalDisks": [{"size": "48Mi", "storageClass": "limited"}],
    }
    space.apply(
        objects.secret("user-data", userData=USER_DATA),
        objects.instance_class("master", disks=disks, priorityClassName="high"),
        objects.instance("master", "master", cloudInit={"secretName": "user-data"}),
        objects.disk("data"),
        objects.attachment("data", "master", "data"),
        objects.instance_class("efi", bootloader="EFI", disks={"etcdDisk": {"size": "48Mi"}}),
        objects.instance("stopped", "efi", cloudInit={"userData": USER_DATA}),
        objects.disk("parked"),
        objects.attachment("parked", "stopped", "parked"),
        objects.instance_class("pool", memory="128Mi"),
        # Under this policy, an instance that seemed outdated would lose its disks.
        groups.manifest("pool", "pool", 2, "Recreate", {"cloudInit": {"userData": USER_DATA}}),
        objects.address("fixed", FIXED_ADDRESS),
        objects.disk("fixed", image="tiny"),
        objects.machine("fixed", "fixed", virtualMachineIPAddressName="fixed"),
        *objects.blank_machine("changed", virtualMachineClassName="modelled"),
    )
    labels = "group/pool", "instance/master", "instance/stopped", "vm/fixed"
    space.run("wait", "--for=condition=Ready", "--timeout=300s", *labels)
    for name in DISK_COUNTS:
        wait_for_guest(space, name)
        # Without the flush, QEMU could write to the file after its checksum is taken.
        space.shell(write_stamps(name, conv="sync,fsync"), name)


def add_volumes(space):
    space.apply(
        objects.snapshot("live", "data"),
        objects.snapshot("cold", "parked"),
        objects.disk("overlay", image="os", kind="VirtualImage"),
        objects.disk("gone", image="os", kind="VirtualImage", storageClassName="kept"),
    )
    for label in "vds/live", "vds/cold", "vd/overlay", "vd/gone":
        space.wait(label)
    space.run("delete", "vd/gone")


def add_gpu_claims(space):
    """Of the eight GPUs, five are claimed, one is in quarantine and two are free."""
    spec = {"address": hosts.gpus_of(synthetic_host())[0].address, "reason": "flaky"}
    space.apply(
        objects.gpu_class("any"),
        objects.make("dvpnode.io/v1alpha1", "GPUQuarantine", "flaky", spec=spec),
    )
    space.apply(*with_gpus("three", 3), *with_gpus("two", 2))
    until(lambda: space.status("gpuclass/any").get("free") == 2)
    space.apply(*with_gpus("waiting", 4))
    space.wait_state("vm/waiting", "WaitingForGPUs")


def add_unfinished_work(space):
    """Adds objects that are waiting for something, and must still be waiting after the upgrade."""
    space.wait("vm/changed", "Running")
    space.edit("changed", bootloader="EFI")
    until(lambda: space.status("vm/changed").get("restartAwaitingChanges"))
    space.run("delete", "vmclass/modelled", "--wait=false")
    upload = {"dataSource": {"type": "Upload"}}
    space.apply(
        objects.instance("classless", "absent"),
        objects.make(objects.DVP, "VirtualImage", "awaited", spec=upload),
    )


def synthetic_host():
    return hosts.cards(8, node=0, driver="vfio-pci")


@dataclass
class State:
    """The state that is compared before and after the upgrade."""

    objects: dict
    files: dict
    domains: dict
    network: dict
    reports: dict
    tables: dict


class ReleasedHost:
    def __init__(self, directory, release):
        self.directory, self.release, self.space = directory, release, Space("default")
        self.more = directory / "more"
        self.more.mkdir()
        self.wrapper = hosts.replaying(synthetic_host(), directory)

    def serving(self):
        settings = (
            f"[network]\nname={NETWORK}\nsubnet=10.81.0.0/24\n[storage-folders]\nmore={self.more}\n"
        )
        return private_agent(self.directory, pytest.MonkeyPatch(), settings, self.wrapper)

    def fill(self, imports):
        add_classes_and_images(self.space, imports)
        add_guests(self.space)
        self.report_before_stop = guest_report(self.space, "stopped")
        self.space.run("stop", "stopped")
        add_volumes(self.space)
        add_gpu_claims(self.space)
        add_unfinished_work(self.space)
        self.kinds = served_kinds(call)

    def old(self, *words):
        """Runs the released dvpnode and returns its output."""
        return run(self.release, *words).stdout

    def tables(self):
        """Returns the released dvpnode's table of each kind as words, without ages and messages."""
        tables = {}
        for kind, path in self.kinds.items():
            plural = path.rpartition("/")[2]
            if kind != "Event" and (lines := self.old("get", plural).splitlines()):
                end = re.search("AGE|MESSAGE|$", lines[0]).start()
                tables[plural] = [line[:end].split() for line in lines]
        return tables

    def inspect(self, *words):
        """Runs the current `dvpnode inspect` on the host's devices and state."""
        words += "-o", "json", "--config", self.directory / "dvpnode.conf"
        words += "--socket", self.directory / "socket"
        return json.loads(run(*self.wrapper, "dvpnode", "inspect", *words, status=None).stdout)

    def files(self):
        """Returns each file's inode and checksum. The idle guests write only to their logs."""
        return {
            path: (path.stat().st_ino, hashlib.sha256(path.read_bytes()).hexdigest())
            for path in (*self.directory.glob("state/*/**/*"), *self.more.iterdir())
            if path.is_file() and path.name != "serial.log"
        }

    def state(self):
        """Returns the State, once the agent has reconciled every object."""
        until(is_idle)
        return State(
            list_objects(call, self.kinds),
            self.files(),
            {name: describe_domain(name) for name in virsh("list", "--all", "--name").split()},
            describe_network(),
            {name: guest_report(self.space, name) for name in RUNNING},
            self.tables(),
        )


def describe_domain(name):
    pid, log = Path(f"/run/libvirt/qemu/{name}.pid"), Path(f"/var/log/libvirt/qemu/{name}.log")
    return {
        "pid": pid.exists() and pid.read_text(),
        "starts": log.read_text().count("starting up libvirt"),
        "running": virsh("dumpxml", name).splitlines(),
        "defined": virsh("dumpxml", "--inactive", name).splitlines(),
    }


def describe_network():
    xml = virsh("net-dumpxml", NETWORK)
    return {
        "xml": xml.splitlines(),
        "dnsmasq": Path(f"/run/libvirt/network/{NETWORK}.pid").read_text(),
        "reservations": {
            path.name: path.read_text()
            for path in Path(re.search("dhcp-hostsdir=([^']+)", xml)[1]).iterdir()
        },
    }


@contextlib.contextmanager
def upgraded_host(directory, release, imports):
    """Yields the host under the current agent. Deleting all objects must leave nothing behind."""
    host, domains = ReleasedHost(directory, release), virsh("list", "--all", "--name")
    with using(release), host.serving():
        host.fill(imports)
        host.before = host.state()
    host.inspected_offline = {what: host.inspect(what) for what in ("gpus", "storage")}
    with host.serving():
        host.after = host.state()
        yield host
        host.space.clear()
        dvpnode("delete", "cvi", "--all")
    remove_network(NETWORK)
    assert virsh("list", "--all", "--name") == domains
    left = {path.parent.name for path in host.files() if path.name != STORAGE_MARKER}
    assert left <= {"folders", "recovery"}
