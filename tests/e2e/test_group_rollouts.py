"""Rollouts in a shared group of three real guests. Each test leaves the group in a steady state."""

import pytest

from support import objects
from support.command import until, virsh
from support.groups import PAUSED, REMOVAL, UNHEALTHY, Group, History, counts, entry, holds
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


def test_labels_are_added_changed_and_removed_without_a_restart(group, space):
    def all_have(kind, field, key, value):
        found = [each["metadata"].get(field, {}).get(key) for each in space.get(kind)["items"]]
        return found == [value] * 3

    qemus, history, first = group.qemus(), History(group), group.names()[0]
    group.edit_template(updatePolicy="Recreate")
    space.patch(f"instance/{first}", {"metadata": {"labels": {"theirs": "1"}}})
    for value in "gold", "iron", None:
        labels = {"tier": value}
        group.edit(template={"metadata": {"labels": labels, "annotations": labels}})
        space.edit_class(additionalLabels=labels)
        until(lambda: all_have("instance", "labels", "tier", value))
        until(lambda: all_have("instance", "annotations", "tier", value))
        until(lambda: all_have("vm", "labels", "tier", value))
    group.wait_ready()
    assert space.get(f"instance/{first}")["metadata"]["labels"]["theirs"] == "1"
    assert group.qemus() == qemus and history.outages() == [] and history.max_instances() == 3


def test_dry_run_names_instances_that_would_be_restarted_replaced_or_deleted(group, space):
    def affected(label, spec, word):
        effects = group.dry_run_effects(label, {"spec": spec})
        assert all(word in each["message"] for each in effects.values()), effects
        return sorted(effects)

    names, qemus, of_class = group.names(), group.qemus(), f"class/{space.name}"
    efi = {"virtualMachine": {"bootloader": "EFI"}}
    new_data = {"template": {"spec": {"cloudInit": {"secretName": None, "userData": "#!"}}}}
    assert affected(of_class, efi, "restart") == affected(group.label, new_data, "not run") == names
    assert (
        affected(of_class, {"rootDisk": {"image": {"name": "debian"}}}, "not be updated") == names
    )
    assert affected(of_class, {"virtualMachine": {"additionalLabels": {"a": "b"}}}, "") == []
    assert affected(group.label, {"replicas": 2}, "deleted") == names[2:]
    assert affected(group.label, {"replicas": 4}, "") == []

    group.edit_template(updatePolicy="Recreate")
    assert affected(of_class, efi, "disks") == affected(group.label, new_data, "disks") == names
    assert "forecast" not in group.wait_ready() and group.qemus() == qemus


def test_impossible_change_disrupts_no_instance(group, space):
    def edit_disks(**spec):
        space.patch(f"class/{space.name}", {"spec": spec})

    qemus, history, memory = group.qemus(), History(group), class_memory(space)
    edit_disks(rootDisk={"image": {"name": "debian"}}, virtualMachine={"memory": {"size": "192Mi"}})
    status = group.wait_state("UpdateRefused", "spec.dataSource: cannot be changed")
    assert status["phase"] == "Halted" and counts(status) == (3, 3, 3, 0, 0)
    assert [vm["spec"]["memory"] for vm in space.get("vm")["items"]] == [memory] * 3
    edit_disks(rootDisk={"image": {"name": "tiny"}}, virtualMachine={"memory": memory})
    group.wait_ready()

    group.edit(rollout={"maxUnavailable": 1, "maxExpansion": 0}, **policy("Recreate"))
    edit_disks(rootDisk={"image": {"name": "absent"}})
    group.wait_state("UpdateWaits", "clustervirtualimage/absent does not exist")
    edit_disks(rootDisk={"image": {"name": "tiny"}})
    group.wait_ready()
    assert group.qemus() == qemus and history.outages() == []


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


def test_recreate_halts_with_all_old_instances_ready_and_reverting_rolls_back(group, space):
    qemus, history, memory = group.qemus(), History(group), class_memory(space)
    group.edit(rollout={"readyTimeoutSeconds": 1}, **policy("Recreate"))
    space.edit_class(memory=TOO_LITTLE_TO_BOOT)
    status = group.wait_state("RollHalted", "no address")
    [failed] = set(group.names()) - set(qemus)
    assert status["phase"] == "Halted" and failed in status["summary"]["message"]
    assert counts(status) == (3, 4, 3, 1, 0)

    space.edit_class(memory=memory)
    group.wait_ready()
    assert group.qemus() == qemus
    assert (history.min_ready(), history.max_instances()) == (3, 4)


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


def test_unready_instance_uses_up_the_budget_and_is_removed_before_the_newest(group, space):
    oldest, picked, newest = group.names()
    qemus, memory = group.qemus(), class_memory(space)
    group.annotate(oldest, UNHEALTHY, "kubelet is down")
    status = group.wait_state("InstancesUnready", "kubelet is down")
    assert status["phase"] == "Degraded" and counts(status) == (3, 3, 2, 3, 0)

    group.annotate(oldest, PAUSED)
    space.edit_class(memory={"size": "176Mi"})
    group.wait_for(lambda status: entry(status, newest).get("state") == "TooFewReady")
    space.edit_class(memory=memory)
    group.annotate(oldest, PAUSED, None)
    assert group.qemus() == qemus

    group.annotate(picked, REMOVAL, "First")
    group.edit(replicas=2)
    group.wait_for(lambda _: group.names() == [oldest, newest])
    group.edit(replicas=1)
    group.wait_ready()
    assert group.qemus() == {newest: qemus[newest]}

    group.annotate(newest, UNHEALTHY, "kubelet is down")
    group.edit(repair={"unreadySeconds": 1})
    group.wait_state("RepairFailed", newest, boots=1)
    assert space.qemu_pid(newest) != qemus[newest]
