"""What follows when a class or a machine is edited."""

import pytest

from support import objects
from support.api import Watch
from support.command import until, virsh


def up_to_date(space, name="node"):
    return objects.condition(space.get(f"instance/{name}"), "UpToDate")


def test_objects_may_arrive_in_any_order(space, imports, tiny_image):
    space.apply(objects.instance("node", space.name))
    assert (
        "does not exist" in space.wait_state("instance/node", "ClassNotReady")["summary"]["message"]
    )
    space.apply(
        objects.instance_class(space.name, image=space.name, virtualMachineClassName=space.name)
    )
    space.wait_state("instance/node", "VirtualMachineClassNotReady")
    space.apply(objects.machine_class(space.name, "Host"))
    summary = space.wait_state("instance/node", "BlockDevicesNotReady")["summary"]
    assert f"clustervirtualimage/{space.name} does not exist" in summary["message"]
    assert summary["tip"].startswith("Create the ClusterVirtualImage")
    space.apply(objects.image(space.name, f"file://{tiny_image}", kind="ClusterVirtualImage"))
    space.wait("instance/node", "Running")


def test_labels_change_with_no_restart_and_spare_those_of_others(space):
    space.launch(additionalLabels={"old": "1"})
    pid = space.qemu_pid()
    space.patch("vm/node", {"metadata": {"labels": {"theirs": "1"}}})
    space.edit_class(additionalLabels={"old": None, "new": "1"})
    until(lambda: "new" in space.get("vm/node")["metadata"]["labels"])
    assert set(space.get("vm/node")["metadata"]["labels"]) == {
        "new",
        "theirs",
        "dvp.deckhouse.io/hostname",
    }
    assert space.qemu_pid() == pid


@pytest.mark.slow
def test_instances_are_updated_in_place_one_at_a_time(space):
    for name in "one", "two":
        space.launch(name)
    for name in "one", "two":
        space.wait(f"instance/{name}")
    disks = [disk["metadata"]["uid"] for disk in space.get("vd")["items"]]

    ready, updated = {"one": True, "two": True}, set()
    with Watch(space.path("vm?watch=1&sendInitialEvents=false")) as watch:
        space.edit_class(cpu={"cores": 2})
        while len(updated) < 2:
            vm = next(watch)["object"]
            name = vm["metadata"]["name"]
            ready[name] = objects.condition(vm, "Ready")["status"] == "True"
            assert any(ready.values())
            if ready[name] and "lastStop" in vm["status"]:
                updated.add(name)
    assert space.xml("one").find("vcpu").text == space.xml("two").find("vcpu").text == "2"
    assert [disk["metadata"]["uid"] for disk in space.get("vd")["items"]] == disks


def test_manual_update_policy_only_marks_the_instance(space):
    space.launch(spec={"updatePolicy": "Manual"})
    space.edit_class(cpu={"cores": 2})
    until(lambda: up_to_date(space)["reason"] == "UpdateIsManual")
    assert space.get("vm/node")["spec"]["cpu"]["cores"] == 1


def test_change_that_would_lose_data_is_refused_whole(space):
    space.launch(root="128Mi", runPolicy="AlwaysOff", wait=None)
    space.wait_state("instance/node", "Stopped")
    for change, cause in ({"root": "64Mi"}, "64Mi is less than the disk's 128Mi"), (
        {"root": "128Mi", "image": "debian"},
        "spec.dataSource: cannot be changed",
    ):
        space.apply(objects.instance_class(space.name, cores=2, **change))
        until(lambda: cause in up_to_date(space)["message"])
        assert space.get("vm/node")["spec"]["cpu"]["cores"] == 1


def test_disk_dropped_from_the_class_is_detached_and_kept(space):
    space.launch(runPolicy="AlwaysOff", disks={"additionalDisks": [{"size": "1Mi"}]}, wait=None)
    space.wait_state("instance/node", "Stopped")
    space.apply(objects.instance_class(space.name))
    space.wait("instance/node", "Running")
    assert len(space.xml().findall("devices/disk[@device='disk']")) == 1
    assert space.file("vd/node-additional-disk-0").exists()


def test_machine_waits_for_approval_to_restart(space):
    space.apply(
        objects.disk("root"), objects.machine("node", "root", terminationGracePeriodSeconds=0)
    )
    space.wait("vm/node", "Running")
    space.patch("vm/node", {"spec": {"cpu": {"cores": 2}}})
    space.wait("vm/node", "AwaitingRestartToApplyConfiguration")
    assert virsh("vcpucount", space.domain(), "--live", "--active") == "1"
    space.patch("vm/node", {"spec": {"disruptions": {"restartApprovalMode": "Automatic"}}})
    space.wait("vm/node", "ConfigurationApplied")
    space.wait("vm/node", "Running")
    assert virsh("vcpucount", space.domain(), "--live", "--active") == "2"


def test_instance_that_needs_a_missing_feature_is_refused(space):
    urgent = objects.instance_class(space.name, priorityClassName="high")
    instance = objects.instance("node", space.name)
    assert "has no priority classes" in space.apply(urgent, instance, status=1).stderr
    assert space.call("GET", f"class/{space.name}").status == 404

    space.apply(objects.instance("early", space.name))
    assert "warning: spec.virtualMachine.priorityClassName" in space.apply(urgent).stderr
    answer = space.call("POST", "instance", instance)
    assert answer.status == 422 and "priority classes" in answer.body["message"]
    space.wait_message("instance/early", "priority classes")
    assert space.names("vm") == []

    space.apply(objects.instance_class(space.name, runPolicy="AlwaysOff"), instance)
    space.wait_state("instance/early", "Stopped")
