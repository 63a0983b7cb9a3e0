"""A shared disk stays owned by QEMU's user, whatever happens to a QEMU that has it open."""

import contextlib
import ctypes
import os
import re

import pytest

from support import objects
from support.command import until
from support.migrations import MigrationOperation, move, wait_until_settled

pytest_plugins = ["support.migration_fixtures"]

IN_ATTRIB = 4
SECLABEL = r"<seclabel model='dac' relabel='no'/>"


@contextlib.contextmanager
def unchanged_owner(*paths):
    """Checks that no file changes its owner. inotify also reports a change that is undone."""
    libc = ctypes.CDLL(None)
    watch = libc.inotify_init1(os.O_NONBLOCK)
    try:
        for path in paths:
            assert libc.inotify_add_watch(watch, bytes(path), IN_ATTRIB) > 0
        yield
        with pytest.raises(BlockingIOError):
            os.read(watch, 4096)
    finally:
        os.close(watch)


def start_on_shared_disk(space):
    vm = objects.machine("node", "node", terminationGracePeriodSeconds=0)
    space.apply(objects.disk("node", storageClassName="shared"), vm)
    space.wait("vm/node", "Running")
    return space.file("vd/node")


def qemu_uid(space):
    uid = space.host.path(f"/proc/{space.qemu_pid()}").stat().st_uid
    assert uid != 0
    return uid


def migrate_with_source_agent_down_at_commit(here, there, proxy):
    gate = proxy.hold("commit", "after")
    operation = MigrationOperation(here)
    gate.wait()
    with here.host.down("agent"):
        gate.release()
    operation.complete()
    wait_until_settled(here.host, there.host)


def test_disk_owner_survives_snapshots_crashes_and_failed_migrations(here, there, proxy):
    root = start_on_shared_disk(here)
    here.apply(
        objects.disk("data", storageClassName="shared"), objects.attachment("data", "node", "data")
    )
    here.wait("vmbda/data")
    files = root, here.file("vd/data")
    assert [path.stat().st_uid for path in files] == [qemu_uid(here)] * 2
    # A seclabel without a model would also remove AppArmor's rule for the file.
    assert [label.attrib for label in here.xml().iterfind("devices/disk/source/seclabel")] == [
        {"model": "dac", "relabel": "no"}
    ] * 2

    with unchanged_owner(*files):
        here.apply(objects.snapshot("copy", "node", requiredConsistency=False))
        here.wait("vds/copy")
        here.run("delete", "vds/copy")

        pid = here.qemu_pid()
        here.host.signal(pid, "KILL")
        until(lambda: here.host.qemus().get(here.domain(), pid) != pid)
        until(lambda: here.status("vm/node").get("run", {}).get("confirmed"))
        here.wait("vmbda/data")

        gate = proxy.hold("commit", "before")
        operation = MigrationOperation(here)
        gate.wait()
        with there.host.down("agent"):
            gate.drop()
        operation.fail("MigrationFailed")
        wait_until_settled(here.host, there.host)

        migrate_with_source_agent_down_at_commit(here, there, proxy)
        move(there, here)
        here.run("stop", "node", "--force")


@pytest.mark.parametrize("crashes", [False, True], ids=["undisturbed", "crash"])
def test_migration_disables_relabelling_for_a_guest_started_with_it(here, there, proxy, crashes):
    path, host = start_on_shared_disk(here), here.host
    here.run("stop", "node", "--force")
    os.chown(path, 0, 0)
    xml = re.sub(SECLABEL, "", host.virsh("dumpxml", here.domain()))
    host.virsh("create", "/dev/stdin", input=xml)
    here.wait("vm/node", "Running")
    assert here.xml().find("devices/disk/source/seclabel") is None

    if crashes:
        migrate_with_source_agent_down_at_commit(here, there, proxy)
        # On a network file system, libvirt keeps the owner only for this shutdown reason.
        log = host.path(f"/var/log/libvirt/qemu/{here.domain()}.log").read_text()
        assert re.findall(r"shutting down, reason=(\w+)", log)[-1] == "migrated"
    else:
        move(here, there)
    assert path.stat().st_uid == qemu_uid(there)
    with unchanged_owner(path):
        move(there, here)
