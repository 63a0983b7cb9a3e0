"""Repair of unready instances. These have blank disks, so they never get an IP address."""

from support.command import until
from support.groups import PAUSED, Group, entry, moment, now

FAST_REPAIR = {"unreadySeconds": 1, "intervalSeconds": 1}


def test_recreate_restarts_an_unready_instance_and_replaces_it_after_the_interval(space):
    group = Group(space)
    qemus = group.start_blank(1, "Recreate")
    old_disk = space.file("vd/pool-0-boot")
    group.edit(repair={"unreadySeconds": 1, "intervalSeconds": 3600})
    status = group.wait_state("RepairWaits")
    blocked = entry(status, "pool-0")
    assert (status["phase"], blocked["step"]) == ("Degraded", "Replace")
    assert 3000 < (moment(blocked["until"]) - now()).total_seconds() <= 3601
    assert group.names() == ["pool-0"] and group.qemus() != qemus

    group.edit(repair=FAST_REPAIR)
    until(lambda: (names := group.names()) and "pool-0" not in names)
    assert not old_disk.exists()


def test_repair_waits_while_most_are_unhealthy_and_in_place_only_restarts_running_instances(space):
    group = Group(space)
    qemus, uids = group.start_blank(2), group.uids("instance")
    group.edit(repair=FAST_REPAIR)
    assert group.wait_state("RepairHeldOff")["phase"] == "Degraded"
    assert group.qemus() == qemus

    space.run("stop", "pool-0")
    assert group.wait_state("RepairFailed", "pool-1")["phase"] == "Degraded"
    # A start can take longer than the second that it has to get ready in.
    until(lambda: space.phases() == {"pool-0": "Stopped", "pool-1": "Running"})
    assert space.qemu_pid("pool-1") != qemus["pool-1"] and group.uids("instance") == uids


def test_repair_skips_paused_instances_and_vms_and_groups_that_disable_it(space):
    paused, frozen, off, control = (Group(space, n) for n in ("paused", "frozen", "off", "control"))
    qemus = {group: group.start_blank(1, "Recreate") for group in (paused, frozen, off)}
    control.start_blank(1)
    paused.annotate("paused-0", PAUSED)
    space.patch("vm/frozen-0", {"metadata": {"annotations": {PAUSED: "true"}}})
    off.edit(repair={"enabled": False})
    try:
        for group in *qemus, control:
            group.edit(repair=FAST_REPAIR)
        control.wait_state("RepairFailed")
        assert {group: group.qemus() for group in qemus} == qemus
        phases = space.phases()
        assert [phases[f"{group.name}-0"] for group in qemus] == ["Running"] * 3
    finally:
        for label in "instance/paused-0", "vm/frozen-0":
            space.patch(label, {"metadata": {"annotations": {PAUSED: None}}})
