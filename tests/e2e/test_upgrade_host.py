"""The current agent on a host whose state a released agent has created.

The tests share that host. Each reads the states from before and after the upgrade, or acts on
objects that no other test acts on.
"""

import os
from pathlib import Path

import pytest
import yaml

from support import groups, objects, storage
from support.command import run, until
from support.groups import Group
from support.loaded_guest import STAMP_BLOCK
from support.released_host import (
    FIXED_ADDRESS,
    guest_report,
    stamps,
    upgraded_host,
    wait_for_guest,
    with_gpus,
)
from support.releases import changes, using
from support.terminal import Terminal

pytest_plugins = ["support.releases"]
pytestmark = [pytest.mark.slow, pytest.mark.upgrade]


@pytest.fixture(scope="module")
def host(release, tmp_path_factory):
    imports = Path(os.environ["DVPNODE_IMPORT_DIR"])
    with upgraded_host(tmp_path_factory.mktemp("upgrade"), release, imports) as upgraded:
        yield upgraded


def status_before(host, kind, name):
    return host.before.objects[kind, "default", name]["status"]


def gpus_of(status):
    return [gpu["address"] for gpu in status.get("gpus", [])]


def stable_lines(report):
    """Returns the lines of a guest's report that must be the same at its next boot."""
    return [line for line in report if not line.startswith(("boot_id=", "memory_kib="))]


def test_release_has_stored_every_single_host_kind(host):
    stored = {kind for kind, _, _ in host.before.objects}
    assert host.kinds.keys() - stored == {"Peer", "Migration"}, "see test_upgrade_migration.py"


def test_every_object_is_preserved(host):
    assert changes(host.before.objects, host.after.objects) == []


def test_no_guest_restarts_and_no_domain_changes(host):
    assert sum(bool(domain["pid"]) for domain in host.before.domains.values()) == 5
    assert host.after.domains == host.before.domains
    assert host.after.reports == host.before.reports


def test_every_file_is_preserved_and_has_an_owner(host):
    assert host.before.files.items() - host.after.files.items() == set()
    assert host.inspect("storage")["unownedFiles"] == []


def test_network_and_its_reservations_are_preserved(host):
    assert FIXED_ADDRESS in "".join(host.before.network["reservations"].values())
    assert host.after.network == host.before.network


def test_inspect_reads_the_database_before_the_new_agent_has_started(host):
    assert host.inspected_offline["storage"]["unownedFiles"] == []
    owners = {gpu["address"]: gpu.get("owner") for gpu in host.inspected_offline["gpus"]["items"]}
    for name, count in ("three", 3), ("two", 2):
        held = gpus_of(status_before(host, "VirtualMachine", name))
        assert [owners[address] for address in held] == [f"default/{name}"] * count


def test_stopped_instance_starts_as_the_same_guest_with_its_data(host):
    """The guest keeps its UUID, addresses, disk serials, PCI slots, seed and instance-id."""
    space = host.space
    nvram = space.file("vm/stopped") / "nvram.fd"
    space.run("start", "stopped")
    wait_for_guest(space, "stopped", boot=2)
    assert stable_lines(guest_report(space, "stopped")) == stable_lines(host.report_before_stop)
    assert stamps(space, "stopped") == ["stopped"] * 3
    assert nvram.stat().st_ino == host.before.files[nvram][0]


def test_running_instance_accepts_live_changes_and_a_disk_detach(host):
    space, pid = host.space, host.before.domains["default_master"]["pid"]
    assert stamps(space, "master") == ["master"] * 4
    spec = {"virtualMachine": {"cpu": {"coreFraction": "50%"}}, "etcdDisk": {"size": "56Mi"}}
    space.patch("class/master", {"spec": spec})
    until(lambda: space.status("vm/master")["resources"]["cpu"]["coreFraction"] == "50%")
    until(lambda: f" {56 << 20} " in "".join(guest_report(space, "master")))
    space.run("delete", "vmbda/data")
    until(lambda: stamps(space, "master") == ["master"] * 3)
    assert space.qemu_pid("master") == int(pid)


def test_group_scales_and_keeps_its_instances(host):
    pool = Group(host.space)
    pool.edit(replicas=3)
    pool.wait_ready(boots=1)
    pool.edit(replicas=2)
    pool.wait_names(0, 1)
    assert pool.qemus() == {
        name: int(host.before.domains[f"default_{name}"]["pid"]) for name in ("pool-0", "pool-1")
    }
    assert stamps(host.space, "pool-1") == ["pool-1"]


def test_fixed_address_stays_with_its_guest_through_a_restart(host):
    space = host.space
    space.apply(objects.address("rival", FIXED_ADDRESS))
    space.wait_state("vmip/rival", "AddressInUse")
    space.run("restart", "fixed")
    wait_for_guest(space, "fixed", boot=2)
    report = guest_report(space, "fixed")
    assert f"address={FIXED_ADDRESS}" in report
    assert stable_lines(report) == stable_lines(host.before.reports["fixed"])


@pytest.mark.parametrize("snapshot, word", [("live", b"master"), ("cold", b"stopped")])
def test_snapshot_restores(host, tmp_path, snapshot, word):
    host.space.apply(objects.disk(snapshot, image=snapshot, kind="VirtualDiskSnapshot"))
    host.space.wait(f"vd/{snapshot}")
    data = storage.guest_view(host.space, f"vd/{snapshot}", tmp_path)
    assert data[STAMP_BLOCK * 4096 :].startswith(word + b"\n")


def test_image_its_overlay_and_a_retained_disk_can_be_copied(host, tmp_path):
    space, content = host.space, storage.content(1)
    [retained] = [name for name in space.names("vd") if name.startswith("gone-retained-")]
    for name, kind in ("os", "VirtualImage"), ("overlay", "VirtualDisk"), (retained, "VirtualDisk"):
        space.apply(objects.disk(f"copy-of-{name}", image=name, kind=kind))
        space.wait(f"vd/copy-of-{name}")
        assert storage.guest_view(space, f"vd/copy-of-{name}", tmp_path).startswith(content)


def test_claimed_gpus_are_not_reallocated_until_they_are_released(host):
    space = host.space
    three, two = (gpus_of(status_before(host, "VirtualMachine", each)) for each in ("three", "two"))
    flaky = space.get("gpuquarantine/flaky")["spec"]["address"]
    space.apply(*with_gpus("late", 2))
    late = until(lambda: gpus_of(space.status("vm/late")))
    assert len({*three, *two, *late, flaky}) == 8

    space.run("delete", "vm/late", "vm/two")
    assert set(until(lambda: gpus_of(space.status("vm/waiting")))) == {*two, *late}
    assert gpus_of(space.status("vm/three")) == three


def test_pending_change_and_pending_deletion_complete(host):
    space = host.space
    space.edit("changed", virtualMachineClassName="generic")
    space.run("restart", "changed")
    assert space.xml("changed").find("os/loader") is not None
    space.run("wait", "--for=delete", "vmclass/modelled")


def test_released_cli_prints_the_same_tables(host):
    assert FIXED_ADDRESS in host.before.tables["virtualmachineipaddresses"][1]
    assert host.after.tables == host.before.tables


def test_released_cli_runs_the_full_lifecycle_of_an_instance(host):
    with using(host.release):
        space = host.space
        own_class = objects.instance_class("own", memory="128Mi")
        assert "created" in space.apply(own_class).stdout
        assert "unchanged" in space.apply(own_class).stdout
        space.run("create", "instance", "own", "--class", "own")
        assert "Running" in space.run("describe", "instance/own").stdout
        assert "running" in space.run("inspect", "instance/own").stdout
        assert space.report("own")["firmware"] == ["bios"]
        with Terminal(space, "console", "own") as terminal:
            terminal.expect("Attached to own")
            terminal.type("echo $((6 * 7))th\r")
            terminal.expect("42th")

        own_class["spec"]["virtualMachine"]["bootloader"] = "EFI"
        output = space.apply(own_class, flags=["--dry-run"]).stdout
        assert "virtualmachine/own in default would restart" in output
        for verb, phase in ("stop", "Stopped"), ("start", "Running"), ("restart", "Running"):
            space.run(verb, "own", *(["--force"] if verb != "start" else []))
            assert space.status("vm/own")["phase"] == phase
        space.run("annotate", "instance/own", "example.com/note=kept")
        printed = yaml.safe_load(space.run("get", "instance/own", "-o", "yaml").stdout)
        assert printed["metadata"]["annotations"]["example.com/note"] == "kept"
        space.edit("own", terminationGracePeriodSeconds=0)
        space.run("delete", "instance/own")
        assert "own" not in space.names("vm")


def test_released_cli_scales_a_group_uploads_and_cordons(host, tmp_path):
    with using(host.release):
        space = host.space
        space.apply(objects.instance_class("off", **groups.OFF), groups.manifest("off", "off"))
        space.run("scale", "off", "--replicas=2")
        space.run("rollout", "status", "off", "--timeout=120s")
        assert Group(space, "off").names() == ["off-0", "off-1"]

        (tmp_path / "image").write_bytes(storage.content(2))
        space.run("image", "upload", tmp_path / "image", "awaited")
        assert storage.guest_view(space, "vi/awaited", tmp_path) == storage.content(2)

        for verb, expected in ("cordon", True), ("uncordon", False):
            host.old(verb)
            [node] = space.get("host")["items"]
            assert node.get("spec", {}).get("unschedulable", False) == expected


def test_released_agent_cannot_start_beside_the_current_one(host):
    config = host.directory / "dvpnode.conf"
    assert "another agent" in run(host.release, "serve", "--config", config, status=1).stderr
