"""Repair of unready instances. The guest has a blank disk, so it never gets an IP address."""

from support.command import until
from support.groups import Group, entry, moment, now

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
