"""After a fault at any step of a migration, one host owns the VM, and it never runs on both.

DVPNODE_ALL_FAULTS=1 tries every fault at every moment.
"""

import contextlib
import itertools
import os
import uuid

import pytest

from support.command import until
from support.disk_data import noise, read_data, start_with_data
from support.migrations import (
    MigrationOperation,
    has_job_stat,
    remains,
    steps,
    uids,
    wait_until_settled,
)
from support.peer_proxy import intercepted
from support.wire import pulse_of

pytest_plugins = ["support.migration_fixtures"]

FAULTS = "source-agent", "target-agent", "source-libvirtd", "target-libvirtd", "link"
# Each moment, with the faults that are always tried at it.
MOMENTS = {
    "before-offer": ["target-libvirtd"],
    "after-offer": ["source-agent"],
    "before-files": ["target-agent"],
    "after-files": ["source-libvirtd"],
    "before-prepare": ["source-agent"],
    "after-prepare": ["target-agent"],
    "during-disk": ["source-libvirtd"],
    "during-memory": ["link", "source-agent"],
    "before-commit": ["source-agent", "target-agent", "target-libvirtd"],
    "after-commit": ["link", "source-agent", "source-libvirtd"],
    "before-forget": ["target-agent"],
    "after-forget": ["source-agent"],
}
COMMITTED = "after-commit", "before-forget", "after-forget"
# The target may already own the VM when its libvirtd kills the QEMU, which has not run yet.
LOSES_QEMU = "before-commit", "target-libvirtd"

if os.environ.get("DVPNODE_ALL_FAULTS"):
    CASES = list(itertools.product(MOMENTS, FAULTS))
else:
    CASES = [(moment, fault) for moment, faults in MOMENTS.items() for fault in faults]


def is_owner_unknown(space):
    answer = space.call("GET", "vm/node")
    return answer.status == 200 and answer.body["status"]["summary"]["state"] == "OwnerUnknown"


def start_and_hold(pair, here, proxy, moment, **settings):
    """Returns the operation once it has reached `moment`, and a function that resumes it."""
    when, what = moment.split("-")
    if when != "during":
        pair.configure(**settings)
        gate = proxy.hold(what, when)
        operation = MigrationOperation(here)
        gate.wait()
        return operation, gate.drop if settings else gate.release

    def speed_up():
        here.host.virsh("migrate-setspeed", here.domain(), 1000, status=None)

    pair.configure(bandwidth="1Mi" if what == "disk" else "5Mi", **settings)
    operation = MigrationOperation(here)
    operation.wait_until(lambda: has_job_stat(here, f"{what}_remaining"))
    return operation, speed_up


def inject_fault(pair, here, there, proxy, moment, fault):
    """Injects the fault. Returns the operation's final status, once both hosts have settled."""
    settings = {"peer_timeout": 10} if fault == "link" else {}
    operation, resume = start_and_hold(pair, here, proxy, moment, **settings)
    side, _, daemon = fault.partition("-")
    host = here.host if side == "source" else there.host
    with pair.link_cut() if fault == "link" else host.down(daemon):
        resume()
        if fault in ("link", "target-agent"):
            until(lambda: operation.has_ended() or is_owner_unknown(here), timeout=180)
    wait_until_settled(*pair.hosts)
    status = operation.end()
    wait_until_settled(*pair.hosts)
    assert status["phase"] == "Completed" or moment not in COMMITTED, status
    return status


def has_same_boot(guest):
    with contextlib.suppress(ConnectionResetError):
        return guest.report()["boot_id"] == guest.facts["boot_id"]


@pytest.mark.slow
@pytest.mark.parametrize("moment, fault", CASES)
def test_guest_ends_up_on_one_host_with_its_data(pair, node, moment, fault):
    guest, source = node.guest, node.here.host
    before, word = uids(node.here), uuid.uuid4().hex
    guest.stamp(word)
    if moment == "during-disk":
        guest.fill()
    with pulse_of(guest, pair.hosts) as pulse, intercepted(source, node.there.host) as proxy:
        guest.write()
        until(pulse.read)
        if inject_fault(pair, node.here, node.there, proxy, moment, fault)["phase"] == "Completed":
            node.swap_hosts()

        if (moment, fault) == LOSES_QEMU and not has_same_boot(guest):
            guest.close()
            guest.connect()
            node.wait_for_disks()
        else:
            assert not pulse.has_repeated()
        node.check_stayed()
        guest.discard()
        assert uids(node.here) == before and guest.stamps() == [word, word]
        count = len(pulse.read())
        until(lambda: len(pulse.read()) > count)
        assert pulse.hosts() == list(dict.fromkeys([source.name, node.here.host.name]))


@pytest.mark.parametrize("fault", ["source-agent", "target-agent"])
@pytest.mark.parametrize("moment", ["after-files", "before-commit", "after-commit"])
def test_stopped_vm_ends_up_on_one_host_with_its_data(pair, here, there, proxy, moment, fault):
    data = noise(2)
    start_with_data(here, data, is_live=False)
    if inject_fault(pair, here, there, proxy, moment, fault)["phase"] == "Completed":
        here, there = there, here
    assert remains(there) == []
    here.wait_state("vm/node", "Stopped")
    assert read_data(here, "vd/node", len(data)) == data


def test_target_discards_the_incoming_vm_when_the_source_times_out(pair, here, there, proxy):
    here.start_blank()
    gate = proxy.hold("prepare", "after")
    operation = MigrationOperation(here)
    gate.wait()
    assert there.domain() in there.host.qemus()
    with here.host.down("agent"):
        there.host.configure(peer_timeout=1)
        wait_until_settled(there.host)
        assert remains(there) == []
    operation.fail("MigrationFailed")


def test_source_with_owner_unknown_waits_until_the_target_is_fenced(here, there, proxy):
    data, source, peer = noise(1), here.host, f"peer/{there.host.name}"
    start_with_data(here, data, runPolicy="AlwaysOn")
    gate = proxy.hold("commit")
    operation = MigrationOperation(here)
    gate.wait()

    def wait_for_two_more_aborts():
        count = proxy.verbs.count("abort")
        until(lambda: proxy.verbs.count("abort") >= count + 2)

    with there.host.down("agent"):
        gate.drop()
        status = here.wait_state("vm/node", "OwnerUnknown")
        assert status["phase"] == "Migrating" and "peer fence" in status["summary"]["tip"]
        assert source.virsh("domstate", here.domain()) == "paused"

        source.signal(here.qemu_pid(), "KILL")
        source.kill("agent")
        here.run("start", "node", status=1)
        wait_for_two_more_aborts()
        assert is_owner_unknown(here) and steps(source) == ["HandingOver"]
        assert here.domain() not in source.qemus() and not operation.has_ended()

        source.dvpnode("peer", "fence", there.host.name, "--yes")
        operation.fail("MigrationFailed")
        until(lambda: here.status("vm/node")["phase"] == "Running")
        wait_until_settled(source)
        assert read_data(here, "vd/node", len(data)) == data
    wait_until_settled(there.host)
    assert remains(there) == []
    here.patch(peer, {"spec": {"fenced": None}})


def test_target_keeps_the_migration_object_until_a_dead_source_is_fenced(here, there, proxy):
    peer = f"peer/{here.host.name}"
    here.start_blank()
    gate = proxy.hold("forget")
    MigrationOperation(here)
    gate.wait()
    with here.host.down("agent"):
        gate.drop()
        pid = there.qemu_pid()
        there.host.kill("agent")
        until(lambda: steps(there.host) == ["Arrived"])
        there.host.dvpnode("peer", "fence", here.host.name, "--yes")
        wait_until_settled(there.host)
        assert there.qemu_pid() == pid and there.status("vm/node")["phase"] == "Running"
        there.patch(peer, {"spec": {"fenced": None}})
