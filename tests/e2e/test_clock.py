"""The wall clock jumps while the agent runs."""

import pytest

from support import crashes
from support.api import is_idle
from support.command import until
from support.daemons import answers, remove_network
from support.groups import Group, moment, now
from support.space import Space

DAY_S = 24 * 3600
space = Space("clock")


@pytest.fixture
def set_clock(tmp_path, monkeypatch):
    def set_offset(seconds):
        (tmp_path / "clock.new").write_text(str(seconds))
        (tmp_path / "clock.new").rename(tmp_path / "clock")
        # Any reconcile makes the agent check the clock.
        space.patch("vmclass/generic", {"metadata": {"annotations": {"offset": str(seconds)}}})
        until(is_idle)

    monkeypatch.setenv("DVPNODE_SOCKET", str(tmp_path / "socket"))
    agent = crashes.CrashingAgent(tmp_path, "[network]\nname=own\nsubnet=10.79.0.0/24\n")
    try:
        until(answers)
        yield set_offset
        space.clear()
    finally:
        agent.stop()
    remove_network("own")


def test_clock_jump_does_not_change_the_grace_period(set_clock):
    space.start_blank(terminationGracePeriodSeconds=3600)
    pid = space.qemu_pid()
    space.run("stop", "node", "--wait=false")
    space.wait_state("vm/node", "Stopping")
    set_clock(DAY_S)
    run = space.status("vm/node")["run"]
    assert (moment(run["stopRequestedAt"]) - now()).total_seconds() > DAY_S - 600
    assert "stopForced" not in run and space.qemu_pid() == pid

    set_clock(-DAY_S)
    space.edit(terminationGracePeriodSeconds=1)
    space.wait_state("vm/node", "Stopped")


def test_forward_clock_jump_does_not_trigger_a_repair(set_clock):
    group = Group(space)
    qemus = group.start_blank(1, "Recreate", repair={"unreadySeconds": 3600})

    def unready_since():
        member_state = space.status(group.label)["instances"][0].get("record", {})
        return "unreadySince" in member_state and moment(member_state["unreadySince"])

    before = until(unready_since)
    set_clock(DAY_S)
    assert group.qemus() == qemus
    assert abs((unready_since() - before).total_seconds() - DAY_S) <= 1


def test_guest_becomes_ready_when_the_clock_is_set_back_during_boot(set_clock, add_tiny):
    add_tiny(space)
    set_clock(DAY_S)
    space.launch()
    set_clock(0)
    assert space.wait("instance/node")["status"]["ipAddress"]
