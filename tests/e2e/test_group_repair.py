"""Repair, of instances that boot nothing and so never take an address."""

from support.command import until
from support.groups import PAUSED, Group, entry, moment, now

AT_ONCE = {"unreadySeconds": 1, "intervalSeconds": 1}


def test_recreate_restarts_and_after_the_interval_replaces(space):
    group = Group(space)
    qemus = group.start_blank(1, "Recreate")
    old_disk = space.file("vd/pool-0-boot")
    group.edit(repair={"unreadySeconds": 1, "intervalSeconds": 3600})
    status = group.wait_state("RepairWaits")
    held = entry(status, "pool-0")
    assert (status["phase"], held["step"]) == ("Degraded", "Replace")
    assert 3000 < (moment(held["until"]) - now()).total_seconds() <= 3601
    assert group.names() == ["pool-0"] and group.qemus() != qemus

    group.edit(repair=AT_ONCE)
    until(lambda: (names := group.names()) and "pool-0" not in names)
    assert not old_disk.exists()


def test_repair_holds_off_for_most_and_in_place_only_restarts_what_should_run(space):
    group = Group(space)
    qemus, uids = group.start_blank(2), group.uids("instance")
    group.edit(repair=AT_ONCE)
    assert group.wait_state("RepairHeldOff")["phase"] == "Degraded"
    assert group.qemus() == qemus

    space.run("stop", "pool-0")
    assert group.wait_state("RepairFailed", "pool-1")["phase"] == "Degraded"
    # A start can take longer than the second that it has to get ready in.
    until(lambda: space.phases() == {"pool-0": "Stopped", "pool-1": "Running"})
    assert space.qemu_pid("pool-1") != qemus["pool-1"] and group.uids("instance") == uids


def test_repair_leaves_alone_what_is_paused_or_has_it_turned_off(space):
    paused, frozen, off, control = (Group(space, n) for n in ("paused", "frozen", "off", "control"))
    qemus = {group: group.start_blank(1, "Recreate") for group in (paused, frozen, off)}
    control.start_blank(1)
    paused.annotate("paused-0", PAUSED)
    space.patch("vm/frozen-0", {"metadata": {"annotations": {PAUSED: "true"}}})
    off.edit(repair={"enabled": False})
    try:
        for group in *qemus, control:
            group.edit(repair=AT_ONCE)
        control.wait_state("RepairFailed")
        assert {group: group.qemus() for group in qemus} == qemus
        phases = space.phases()
        assert [phases[f"{group.name}-0"] for group in qemus] == ["Running"] * 3
    finally:
        for label in "instance/paused-0", "vm/frozen-0":
            space.patch(label, {"metadata": {"annotations": {PAUSED: None}}})
