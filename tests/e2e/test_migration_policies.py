"""A guest that dirties its memory faster than it can be sent."""

import pytest

from support.command import until
from support.migrations import Move, job_figure
from support.peer_proxy import intercepted

pytest_plugins = ["support.migration_fixtures"]
pytestmark = pytest.mark.slow

# The guest dirties its 8 MiB some ten times faster, which leaves room for a busy host.
HOPELESS = {"bandwidth": "16Mi", "max_downtime_ms": 1}


@pytest.fixture
def busy(node):
    node.guest.write()
    node.guest.dirty(8)
    yield node
    node.set_policy("PreferForced")


def check_arrived_throttled(node, operation):
    operation.wait_until(lambda: any(operation.figures("throttlePercent")))
    # That allows for 4 MiB, so the guest still has to be slowed down to less than the bandwidth.
    node.here.host.virsh("migrate-setmaxdowntime", node.here.domain(), 250)
    figures = operation.complete()["migration"]
    node.change_places()
    assert figures["forced"] and figures["throttlePercent"] > 0
    node.check_stayed()


def test_safe_move_gives_up_and_never_slows_the_guest(pair, busy):
    busy.set_policy("AlwaysSafe")
    pair.configure(**HOPELESS, progress_timeout=5)
    operation = Move(busy.here)
    throttles = []

    def has_ended():
        throttles.append(job_figure(busy.here, "auto_converge_throttle"))
        return operation.has_ended()

    until(has_ended, timeout=300, interval=0.3)
    assert "faster" in operation.fail("NotConverging")["summary"]["message"]
    assert not any(throttles + operation.figures("throttlePercent") + operation.figures("forced"))
    assert any(operation.figures("dirtyBytesPerSecond"))
    busy.check_stayed()
    assert busy.here.status("vm/node")["migrationState"]["result"] == "Failed"


def test_prefer_safe_forces_the_move_after_a_safe_try(pair, busy):
    busy.set_policy("PreferSafe")
    # This try ends at the deadline for the guest's size, which is less than 1 GiB.
    pair.configure(**HOPELESS, completion_timeout=2)
    with intercepted(busy.here.host, busy.there.host) as proxy:
        gate = proxy.hold("prepare")
        operation = Move(busy.here)
        gate.wait()
        assert operation.status()["migration"]["forced"] is False
        # A try keeps the settings that it began with.
        pair.configure(**HOPELESS)
        gate.release()
        check_arrived_throttled(busy, operation)
        assert proxy.verbs.count("prepare") == 2


@pytest.mark.parametrize("policy", ["PreferForced", "AlwaysForced"])
def test_forced_move_slows_the_guest_until_it_arrives(pair, busy, policy):
    busy.set_policy(policy)
    pair.configure(**HOPELESS)
    operation = Move(busy.here)
    check_arrived_throttled(busy, operation)
    assert all(operation.figures("forced"))
