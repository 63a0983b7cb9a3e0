"""Successful migrations, and the objects and files that move with a VM."""

import contextlib
import uuid

import pytest

from support import objects
from support.command import until
from support.migrations import MigrationOperation, Node, remains, uids, wait_for_allocated
from support.wire import pulse_of

pytest_plugins = ["support.migration_fixtures"]


def identity(space):
    vm, xml = space.get("vm/node"), space.xml()
    return (
        uids(space),
        vm["spec"],
        vm["status"]["macAddress"],
        vm["status"]["pciSlots"],
        space.status("instance/node")["providerID"],
        space.get("secret/cloud-init-node")["data"],
        space.get(f"class/{space.name}")["spec"],
        (space.file("vm/node") / "seed.iso").read_bytes(),
        xml.findtext("uuid"),
        xml.find("devices/interface/mac").get("address"),
        [serial.text for serial in xml.findall("devices/disk/serial")],
    )


def migrate_under_load(node):
    source, target = node.here.host, node.there.host
    before = identity(node.here)
    with pulse_of(node.guest, (source, target)) as pulse:
        node.guest.write()
        until(pulse.read)
        status = node.move().seen[-1]
        node.check_unharmed()
        until(lambda: pulse.hosts()[-1] == target.name)
        assert pulse.hosts() == [source.name, target.name] and not pulse.has_repeated()

    assert identity(node.here) == before
    assert node.here.wait("instance/node")["status"]["ipAddress"] == node.guest.address
    assert node.here.wait("vmbda/data")["status"]["phase"] == "Attached"
    assert "tiny: ready" in node.here.log()
    stats, vm = status["migration"], node.here.status("vm/node")
    assert (stats["target"], stats["live"], stats["remainingBytes"]) == (target.name, True, 0)
    assert stats["downtimeMilliseconds"] > 0 and status["finishedAt"]
    assert (vm["phase"], vm["nodeName"]) == ("Running", target.name)
    state = vm["migrationState"]
    assert (state["source"], state["target"]) == ({"node": source.name}, {"node": target.name})
    assert state["result"] == "Succeeded" and state["startTimestamp"] <= state["endTimestamp"]
    assert state["downtimeMilliseconds"] == stats["downtimeMilliseconds"]


def check_guest_reboot(node, *commands):
    """Runs commands that reboot the guest, and checks that its data and identity are kept."""
    guest = node.guest
    guest.write()
    written, before = guest.checksum(), guest.facts
    guest.close()
    for command in commands:
        command()
    guest.connect()
    node.wait_for_disks()
    assert guest.checksum() == written
    assert guest.facts["boot_id"] != before["boot_id"]
    for fact in "uuid", "mac", "disk", "seed", "firmware":
        assert guest.facts[fact] == before[fact]


@pytest.mark.slow
def test_guest_on_local_disks_keeps_its_connection_and_writes_on_a_round_trip(node):
    for _ in range(2):
        migrate_under_load(node)


@pytest.mark.slow
def test_efi_guest_on_shared_disks_keeps_its_nvram_after_a_round_trip_and_a_restart(
    pair, here, there
):
    node = Node(here, there, "shared", bootloader="EFI", memory="256Mi")
    variable = f"/sys/firmware/efi/efivars/Moved-{uuid.uuid4()}"

    def files():
        return {name: (pair.shared / name).stat().st_ino for name in pair.shared_files()}

    with contextlib.closing(node.guest):
        # The first four bytes are the attributes, which make the variable non-volatile.
        assert node.guest.shell(rf"printf '\7\0\0\0kept' >{variable}") == ""
        before = files()
        for _ in range(2):
            migrate_under_load(node)
            assert files() == before and len(before) == 2
        check_guest_reboot(node, lambda: node.here.run("restart", "node", "--force"))
        assert node.guest.shell(f"tail -c 4 {variable}") == "kept"


@pytest.mark.slow
def test_cold_migration_keeps_the_vm_stopped_and_preserves_its_data(node):
    def migrate_cold():
        node.here.run("stop", "node", "--force")
        assert node.move().seen[-1]["migration"]["live"] is False
        # At startup, the agent evaluates the run policy of every VM.
        node.here.host.kill("agent")
        assert node.here.wait_state("instance/node", "Stopped")["phase"] == "Stopped"
        assert node.here.domain() not in node.here.host.qemus()

    check_guest_reboot(node, migrate_cold, lambda: node.here.run("start", "node"))


def test_migrate_command_moves_a_running_vm_that_can_then_restart_on_the_target(here, there):
    here.start_blank()
    before = uids(here)
    assert there.host.name in here.run("migrate", "node", "--to", there.host.name).stdout
    assert remains(here) == [] and uids(there) == before
    assert there.host.virsh("domstate", there.domain()) == "running"
    [operation] = here.get("vmop")["items"]
    assert operation["status"]["migration"]["totalBytes"] >= 256 << 20
    wait_for_allocated(here.host, 0)
    wait_for_allocated(there.host, len(there.host.qemus()))

    pid = there.qemu_pid()
    there.run("restart", "node")
    assert there.qemu_pid() != pid
    pid = there.qemu_pid()
    there.host.signal(pid, "KILL")
    until(lambda: there.host.qemus().get(there.domain(), pid) != pid)


def test_cold_migration_copies_the_nvram_and_a_shared_secret(here, there):
    provisioning = {"type": "UserDataRef", "userDataRef": {"kind": "Secret", "name": "common"}}
    here.apply(objects.secret("common", userData="#cloud-config\n"))
    here.start_blank(bootloader="EFI", runPolicy="Manual", provisioning=provisioning, wait=None)
    here.run("start", "node")
    here.run("stop", "node")
    files = {path.name: path.read_bytes() for path in here.file("vm/node").iterdir()}
    assert len(files) == 3

    MigrationOperation(here).complete()
    assert remains(here) == ["secret/common"]
    assert there.get("secret/common")["data"] == here.get("secret/common")["data"]
    assert {path.name: path.read_bytes() for path in there.file("vm/node").iterdir()} == files
    there.run("start", "node")
