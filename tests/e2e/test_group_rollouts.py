"""Rollouts in a shared group of three real guests. Each test leaves the group in a steady state."""

import pytest

from support import objects
from support.command import virsh
from support.groups import Group, History, counts, holds
from support.space import Space

pytestmark = pytest.mark.slow

USER_DATA = "#!/bin/sh\n# {{ instance.name }} is number {{ instance.index }}"
ETCD_DISK = "/dev/$(ls /sys/class/scsi_disk/*:0:1/device/block)"
TOO_LITTLE_TO_BOOT = {"size": "16Mi"}


def policy(name):
    return {"template": {"spec": {"updatePolicy": name}}}


@pytest.fixture(scope="module")
def shared_group():
    group = Group(Space("rolls"))
    group.space.apply(objects.secret("join", userData=USER_DATA))
    group.apply_class(disks={"etcdDisk": {"size": "2Mi"}})
    group.create(3, template={"cloudInit": {"secretName": "join"}})
    yield group
    group.space.clear()


@pytest.fixture
def group(shared_group):
    shared_group.edit(replicas=3, rollout=None, disruptions=None, repair=None, **policy("InPlace"))
    shared_group.wait_ready(boots=3)
    return shared_group


@pytest.fixture
def space(group):
    return group.space


def memory_of(space, name):
    return f"{int(space.xml(name).find('memory').text) >> 10}Mi"


def class_memory(space):
    return space.get(f"class/{space.name}")["spec"]["virtualMachine"]["memory"]


def read_etcd(space, name):
    return space.shell(f"head -c 512 {ETCD_DISK} | tr -d '\\0'", name)


def test_each_guest_finds_its_name_and_index_in_the_user_data_of_a_secret(group, space):
    for name in group.names():
        expected = f"#!/bin/sh\n# {name} is number {name.removeprefix('pool-')}"
        assert space.shell("cat /seed/user-data", name) == expected
    assert all(holds(space.get(group.label), each) for each in ("Ready", "UpToDate", "Complete"))
    events = [each for each in space.get("event")["items"] if each["reason"] == "Scaling"]
    assert [each["type"] for each in events] == ["Normal"]


def test_in_place_restarts_one_at_a_time_and_keeps_the_etcd_data(group, space):
    names, qemus = group.names(), group.qemus()
    uids = {kind: group.uids(kind) for kind in ("instance", "vm", "vd")}
    for name in names:
        space.shell(f"echo raft log of {name} | dd of={ETCD_DISK} conv=fsync", name)

    history = History(group)
    space.edit_class(memory={"size": "144Mi"})
    group.wait_for(lambda _: len(history.outages()) >= 2, boots=1)
    history.kill_agent()
    group.wait_ready(boots=2)

    assert sorted(history.outages()) == names
    assert (history.min_ready(), history.max_instances()) == (2, 3)
    assert {kind: group.uids(kind) for kind in uids} == uids
    for name in names:
        assert space.qemu_pid(name) != qemus[name] and memory_of(space, name) == "144Mi"
        assert read_etcd(space, name) == f"raft log of {name}"


def test_in_place_halts_at_the_first_failure_and_reverting_rolls_back(group, space):
    qemus, history, memory = group.qemus(), History(group), class_memory(space)
    disks = group.uids("vd")
    group.edit(rollout={"readyTimeoutSeconds": 1})
    space.edit_class(memory=TOO_LITTLE_TO_BOOT)
    status = group.wait_state("RollHalted", "no address", boots=1)
    [failed] = history.outages()
    assert status["phase"] == "Halted" and failed in status["summary"]["message"]
    assert counts(status) == (3, 3, 2, 0, 0) and memory_of(space, failed) == "16Mi"

    # The failed guest ignores the ACPI power button. A rollback needs no approval.
    space.edit(failed, terminationGracePeriodSeconds=0)
    group.edit(disruptions={"approvalMode": "Manual"})
    space.edit_class(memory=memory)
    group.wait_ready(boots=1)
    space.edit(failed, terminationGracePeriodSeconds=None)
    assert history.outages() == [failed] and memory_of(space, failed) == memory["size"]
    assert group.qemus().items() - qemus.items() == {(failed, space.qemu_pid(failed))}
    assert group.uids("vd") == disks


def test_recreate_replaces_within_the_budgets_and_can_be_paused(group, space):
    qemus, history = group.qemus(), History(group)
    old_files = [space.file(f"vd/{name}-boot") for name in qemus]
    old_etcd = {space.uid(f"vd/{name}-etcd") for name in qemus}
    space.shell(f"echo raft log | dd of={ETCD_DISK} conv=fsync", group.names()[0])
    group.edit(rollout={"paused": True}, **policy("Recreate"))
    space.edit_class(memory={"size": "160Mi"})
    status = group.wait_state("RollPaused")
    assert status["phase"] == "Paused" and counts(status) == (3, 3, 3, 0, 0)
    assert not holds(space.get(group.label), "UpToDate") and group.qemus() == qemus

    group.edit(rollout={"paused": None})
    group.wait_for(lambda status: status["phase"] == "Rolling" and status["replicas"] == 4)
    history.kill_agent()
    group.wait_ready(boots=3)

    names = group.names()
    assert (history.min_ready(), history.max_instances()) == (3, 4)
    assert set().union(*history.states) == {*qemus, *names} and not set(names) & set(qemus)
    assert sorted(virsh("list", "--all", "--name").split()) == list(map(space.domain, names))
    retained = {uid for name, uid in group.uids("vd").items() if "-retained-" in name}
    owned = [name for name in space.names("vd") if "-retained-" not in name]
    assert owned == [f"{name}-{disk}" for name in names for disk in ("boot", "etcd")]
    assert old_etcd <= retained
    assert not any(path.exists() for path in old_files)
    for name in names:
        assert (memory_of(space, name), read_etcd(space, name)) == ("160Mi", "")
