"""Watching, cancelling and queueing migrations."""

import pytest

from support import objects
from support.api import MERGE_PATCH
from support.command import until
from support.disk_data import noise, read_data, start_with_data
from support.migrations import (
    MigrationOperation,
    has_job_stat,
    move,
    remains,
    wait_for_allocated,
    wait_until_settled,
)

pytest_plugins = ["support.migration_fixtures"]


def test_status_shows_the_statistics_of_a_running_migration(pair, here, there):
    start_with_data(here, noise(32))
    pair.configure(bandwidth="1Mi")
    operation = MigrationOperation(here)
    operation.wait_until(lambda: any(operation.stat_values("bytesPerSecond")))
    operation.wait_until(lambda: has_job_stat(here, "disk_processed"))
    # Wait until the statistics are QEMU's, and not those of the files that were sent first.
    operation.wait_until(lambda: operation.stat_values("totalBytes")[-1] > 32 << 20)
    operation.wait_until(lambda: operation.seen[-1]["progress"] != "0.0%")
    status = operation.seen[-1]
    assert status["phase"] == "InProgress" and 0 < float(status["progress"].rstrip("%")) < 100
    assert 0 < status["migration"]["remainingBytes"] < status["migration"]["totalBytes"]
    for space, direction in (here, "Outgoing"), (there, "Incoming"):
        spec = space.get(f"migration/{status['migration']['name']}")["spec"]
        assert (spec["direction"], spec["peer"]) == (direction, pair.other(space.host).name)
    here.run("delete", operation.label)


def cancel_while_sending(pair, here, there, stream, bandwidth):
    pid, others = here.qemu_pid(), len(there.host.qemus())
    pair.configure(bandwidth=bandwidth)
    MigrationOperation(here).wait_until(lambda: has_job_stat(here, f"{stream}_remaining"))
    wait_for_allocated(there.host, others + 1)

    here.run("migrate", "node", "--cancel")
    wait_until_settled(*pair.hosts)
    assert remains(there) == []
    wait_for_allocated(there.host, others)
    assert here.status("vm/node")["migrationState"]["result"] == "Failed"
    assert here.qemu_pid() == pid and here.host.virsh("domstate", here.domain()) == "running"
    pair.configure()


def test_migration_cancelled_during_the_disk_copy_can_be_retried(pair, here, there):
    data = noise(60)
    start_with_data(here, data)
    cancel_while_sending(pair, here, there, "disk", "1Mi")
    move(here, there)
    assert read_data(there, "vd/node", len(data)) == data


@pytest.mark.slow
def test_guest_is_unaffected_by_a_cancellation_during_the_memory_copy(pair, node):
    node.guest.write()
    log = node.here.host.path("/var/log/libvirtd.log")
    aborts = log.read_text().count("canceled by client")
    cancel_while_sending(pair, node.here, node.there, "memory", "3Mi")
    node.check_stayed()
    # QEMU can crash if libvirt's abort coincides with the switchover.
    assert log.read_text().count("canceled by client") == aborts


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["cancel", "agent"])
def test_migration_ends_after_an_abort_with_virsh_at_the_switchover(here, there, ending):
    """Most such aborts leave libvirt or QEMU waiting forever. The others come too late."""
    here.start_blank()
    for _ in range(3):
        host, domain, pid = here.host, here.domain(), here.qemu_pid()
        operation = MigrationOperation(here)
        abort = f"event --domain {domain} --event lifecycle --timeout 20; domjobabort {domain}"
        host.virsh(abort, status=None)
        if ending == "cancel":
            here.call("DELETE", operation.label)
        else:
            host.kill("agent")
        wait_until_settled(host, there.host)
        if there.names("vm"):
            here, there = there, here
        else:
            assert here.qemu_pid() == pid
        assert here.host.virsh("domstate", domain) == "running"


def test_migrating_vm_rejects_edits_and_operations(here, there, proxy):
    here.launch(runPolicy="AlwaysOff", wait=None)
    here.wait_state("instance/node", "Stopped")
    gate = proxy.hold("offer", "after")
    operation = MigrationOperation(here)
    gate.wait()
    for space in here, there:
        for label in "instance/node", "vm/node", "vd/node-boot":
            until(lambda: space.status(label)["phase"] == "Migrating")
            patch = {"metadata": {"labels": {"edited": "yes"}}}
            answer = space.call("PATCH", label, patch, MERGE_PATCH)
            assert answer.status == 409, (label, answer.body)
        assert "migrat" in space.run("stop", "node", status=1).stderr.lower()
    assert objects.condition(here.get("vm/node"), "Migrating")["status"] == "True"
    gate.release()
    operation.complete()
    wait_until_settled(here.host, there.host)
    there.patch("instance/node", {"metadata": {"labels": {"edited": "yes"}}})


def test_deleting_a_vm_cancels_its_migration(here, there, proxy):
    here.start_blank()
    gate = proxy.hold("prepare", "after")
    operation = MigrationOperation(here)
    gate.wait()
    here.run("delete", "vm/node", "--wait=false")
    operation.fail("Cancelled")
    gate.release()
    here.run("wait", "--for=delete", "vm/node")
    wait_until_settled(here.host, there.host)
    assert (remains(here), remains(there)) == (["vd/node"], [])


@pytest.mark.parametrize("limit", ["max_outgoing", "max_incoming"])
def test_migration_waits_for_a_free_slot(pair, here, there, proxy, limit):
    pair.configure(**{"max_outgoing": 2, "max_incoming": 2, limit: 1})
    for name in "one", "two":
        here.start_blank(name)
    gate = proxy.hold("prepare")
    first = MigrationOperation(here, "one")
    gate.wait()
    second = MigrationOperation(here, "two")
    second.wait_until(lambda: "other VMs" in str(second.seen[-1].get("obstacles")))
    assert there.names("vm") == ["one"]
    gate.release()
    first.complete()
    second.complete()
    assert remains(here) == []


def test_two_vms_migrate_concurrently_if_the_limits_allow_it(pair, here, there, proxy):
    pair.configure(max_outgoing=2, max_incoming=2)
    for name in "one", "two":
        here.start_blank(name)
    gates = [proxy.hold("prepare", "after") for _ in range(2)]
    operations = [MigrationOperation(here, name) for name in ("one", "two")]
    for gate in gates:
        gate.wait()
    for gate in gates:
        gate.release()
    for operation in operations:
        operation.complete()
    assert remains(here) == []
    until(lambda: there.phases() == {"one": "Running", "two": "Running"})
