"""Snapshots of disks under running guests. For those of idle disks, see test_disk_copies.py."""

import json
import os
import signal

import pytest

from support import objects
from support.command import run, until, virsh
from support.daemons import frozen, pid_of, restart_agent
from support.storage import content, guest_view, import_bytes, make_file_system


def freeze_status(space):
    request = json.dumps({"execute": "guest-fsfreeze-status"})
    return json.loads(virsh("qemu-agent-command", space.domain(), request))["return"]


def test_snapshot_waits_for_the_guest_agent_unless_consistency_is_waived(space, imports, tmp_path):
    import_bytes(space, imports, content())
    space.apply(
        objects.disk("a", None, "os", "VirtualImage"),
        objects.disk("b"),
        objects.machine("node", "a", "b", terminationGracePeriodSeconds=0),
    )
    space.wait("vm/node", "Running")
    space.apply(
        objects.snapshot("strict", "a"),
        objects.snapshot("a", "a", requiredConsistency=False),
        objects.snapshot("b", "b", requiredConsistency=False),
    )
    for name in "a", "b":
        assert space.wait(f"vds/{name}")["status"]["consistent"] is False
    assert guest_view(space, "vds/a", tmp_path) == content()
    assert space.wait_state("vds/strict", "WaitingForGuestAgent")["phase"] == "Pending"

    # The disk's deletion waits for the snapshot that was requested before it.
    space.run("delete", "vd/a", "vm/node")
    assert space.wait("vds/strict")["status"]["consistent"] is True
    assert guest_view(space, "vds/strict", tmp_path) == content()


def mount(space, disk):
    """Mounts the disk in the guest, and returns its device name."""
    find = f"grep -l {space.serial(disk)} /sys/block/sd*/device/vpd_pg80 | cut -d/ -f4"
    device = until(lambda: space.shell(find))
    until(lambda: space.shell(f"mkdir -p /{disk}; mount -t ext4 /dev/{device} /{disk} && echo ok"))
    return device


def checksum(space, path):
    return space.shell(f"sha256sum < {path}")


@pytest.mark.slow
def test_guest_finds_its_data_after_a_resize_a_reattach_and_a_restore(space, tmp_path):
    space.launch()
    space.run("image", "upload", make_file_system(tmp_path / "fs", 32), "vd/data")
    space.apply(objects.attachment("data", "node", "data"))
    device = mount(space, "data")
    # Nothing is synced: only the freeze gets this into the snapshot.
    space.shell("head -c 3000000 /dev/urandom > /data/file")
    written = checksum(space, "/data/file")
    space.apply(objects.snapshot("then", "data"))
    assert space.wait("vds/then")["status"]["consistent"] is True
    assert len(written) > 64 and freeze_status(space) == "thawed"

    space.shell("cp /data/file /data/moved; echo other > /data/file")
    space.patch("vd/data", {"spec": {"persistentVolumeClaim": {"size": "64Mi"}}})
    until(lambda: space.shell(f"cat /sys/block/{device}/size") == str(64 * 2048))
    space.shell("umount /data")
    space.run("delete", "vmbda/data")
    until(lambda: not space.shell(f"ls -d /sys/block/{device}"))
    space.apply(objects.attachment("data", "node", "data"))
    mount(space, "data")
    assert checksum(space, "/data/moved") == written

    space.apply(
        objects.disk("restored", None, "then", "VirtualDiskSnapshot"),
        objects.attachment("restored", "node", "restored"),
    )
    mount(space, "restored")
    assert checksum(space, "/restored/file") == written
    assert space.shell("ls /restored") == "file\nlost+found"


@pytest.mark.slow
def test_guest_is_thawed_after_a_failure_and_after_a_crash_of_the_agent(space, tmp_path):
    space.launch()
    space.run("image", "upload", make_file_system(tmp_path / "fs", 32), "vd/data")
    space.apply(objects.attachment("data", "node", "data"))
    mount(space, "data")

    # libvirt fails to create the snapshot's file while the guest is frozen.
    directory = space.file("vd/data").parent
    run("chattr", "+i", directory)
    try:
        space.apply(objects.snapshot("refused", "data"))
        space.wait_message("vds/refused", "cannot begin the copy")
        until(lambda: freeze_status(space) == "thawed")
    finally:
        run("chattr", "-i", directory)
    space.wait("vds/refused")

    # The agent neither aborts another client's backup job nor waits for it with the guest frozen.
    (tmp_path / "backup.xml").write_text(
        f"<domainbackup mode='pull'><server transport='unix' socket='{tmp_path}/nbd'/><disks>"
        f"<disk name='sda' type='file'><scratch file='{tmp_path}/scratch'/></disk></disks>"
        "</domainbackup>"
    )
    virsh("backup-begin", space.domain(), tmp_path / "backup.xml")
    space.apply(objects.snapshot("second", "data"))
    space.wait_message("vds/second", "busy with another job")
    space.run("delete", "vds/second")
    virsh("domjobabort", space.domain())

    # The agent has recorded its intent, and dies with the guest frozen.
    with frozen(pid_of("DVPNODE_LIBVIRTD_PIDFILE")):
        space.apply(objects.snapshot("crashed", "data"))
        space.wait_state("vds/crashed", "Snapshotting")
        space.patch("vds/crashed", {"metadata": {"annotations": {"dvpnode.io/paused": "true"}}})
        os.kill(pid_of("DVPNODE_PIDFILE"), signal.SIGSTOP)
    virsh("domfsfreeze", space.domain())
    assert freeze_status(space) == "frozen"
    restart_agent()
    until(lambda: freeze_status(space) == "thawed")
    space.patch("vds/crashed", {"metadata": {"annotations": None}})
    assert space.wait("vds/crashed")["status"]["consistent"] is True
