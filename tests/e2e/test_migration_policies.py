"""A guest that changes its memory or its disks faster than they can be sent."""

import pytest

from support.command import until
from support.migrations import MigrationOperation, has_job_stat
from support.peer_proxy import intercepted
from support.storage import parse_blkdeviotune

pytest_plugins = ["support.migration_fixtures"]
pytestmark = pytest.mark.slow

# The guest dirties its 8 MiB at about ten times this bandwidth, a margin for a busy host.
NON_CONVERGING = {"bandwidth": "16Mi", "max_downtime_ms": 1}


@pytest.fixture
def busy(node):
    node.guest.write()
    node.guest.dirty(8)
    yield node
    node.set_policy("PreferForced")


def check_completes_throttled(node, operation):
    operation.wait_until(lambda: any(operation.stat_values("throttlePercent")))
    # 250 ms allows for 4 MiB, so the guest must still be throttled to below the bandwidth.
    node.here.host.virsh("migrate-setmaxdowntime", node.here.domain(), 250)
    stats = operation.complete()["migration"]
    node.swap_hosts()
    assert stats["forced"] and stats["throttlePercent"] > 0
    node.check_stayed()


def test_safe_migration_gives_up_and_never_throttles_the_guest(pair, busy):
    busy.set_policy("AlwaysSafe")
    pair.configure(**NON_CONVERGING, progress_timeout=5)
    operation = MigrationOperation(busy.here)
    throttles = []

    def has_ended():
        throttles.append(has_job_stat(busy.here, "auto_converge_throttle"))
        return operation.has_ended()

    until(has_ended, timeout=300, interval=0.3)
    assert "faster" in operation.fail("NotConverging")["summary"]["message"]
    assert not any(
        throttles + operation.stat_values("throttlePercent") + operation.stat_values("forced")
    )
    assert any(operation.stat_values("dirtyBytesPerSecond"))
    busy.check_stayed()
    assert busy.here.status("vm/node")["migrationState"]["result"] == "Failed"


def test_prefer_safe_forces_the_migration_after_a_safe_attempt(pair, busy):
    busy.set_policy("PreferSafe")
    # The safe attempt ends at the completion timeout for the guest's size, which is under 1 GiB.
    pair.configure(**NON_CONVERGING, completion_timeout=2)
    with intercepted(busy.here.host, busy.there.host) as proxy:
        gate = proxy.hold("prepare")
        operation = MigrationOperation(busy.here)
        gate.wait()
        assert operation.status()["migration"]["forced"] is False
        # An attempt keeps the settings that it started with.
        pair.configure(**NON_CONVERGING)
        gate.release()
        check_completes_throttled(busy, operation)
        assert proxy.verbs.count("prepare") == 2


@pytest.mark.parametrize("policy", ["PreferForced", "AlwaysForced"])
def test_forced_migration_throttles_the_guest_until_it_completes(pair, busy, policy):
    busy.set_policy(policy)
    pair.configure(**NON_CONVERGING)
    operation = MigrationOperation(busy.here)
    check_completes_throttled(busy, operation)
    assert all(operation.stat_values("forced"))


@pytest.fixture
def flooding(node):
    node.guest.write()
    node.guest.flood()
    yield node
    node.guest.rest()
    node.guest.discard()
    node.set_policy("PreferForced")


def disk_limits(space):
    """Returns the limits that QEMU has for the attached disk."""
    values = parse_blkdeviotune(space.host.virsh("blkdeviotune", space.domain(), "sdaa"))
    return {name: value for name, value in values.items() if value}


def migrate_until_writes_are_throttled(node):
    operation = MigrationOperation(node.here)
    operation.wait_until(lambda: operation.stat_values("diskWriteLimitBytesPerSecond"))
    return operation


def test_safe_migration_never_throttles_disk_writes(pair, flooding):
    flooding.set_policy("AlwaysSafe")
    pair.configure(bandwidth="8Mi", progress_timeout=6)
    operation = MigrationOperation(flooding.here)
    operation.fail("NotConverging")
    assert operation.stat_values("diskWriteLimitBytesPerSecond") == []
    flooding.check_stayed()


def test_forced_migration_throttles_disk_writes_until_it_completes(pair, flooding):
    pair.configure(bandwidth="8Mi")
    operation = migrate_until_writes_are_throttled(flooding)
    assert set(disk_limits(flooding.here)) == {"write_bytes_sec", "write_iops_sec"}
    operation.complete()
    flooding.swap_hosts()
    assert disk_limits(flooding.here) == {}
    flooding.check_stayed()


@pytest.mark.parametrize("ending", ["cancel", "agent"])
def test_failed_migration_restores_the_limits_of_the_storage_class(pair, flooding, ending):
    here, pid = flooding.here, flooding.here.qemu_pid()
    here.patch("sc/local", {"parameters": {"iops": "9000"}})
    until(lambda: disk_limits(here) == {"total_iops_sec": 9000})
    pair.configure(bandwidth="4Mi")
    operation = migrate_until_writes_are_throttled(flooding)
    throttled = disk_limits(here)
    assert throttled["total_iops_sec"] <= 32 and throttled["write_bytes_sec"] <= 2 << 20

    if ending == "cancel":
        here.run("migrate", "node", "--cancel")
    else:
        here.host.kill("agent")
        operation.fail("MigrationFailed")
    flooding.check_stayed()
    assert disk_limits(here) == {"total_iops_sec": 9000} and here.qemu_pid() == pid
    here.patch("sc/local", {"parameters": {"iops": None}})
    until(lambda: disk_limits(here) == {})
