"""The effects of editing a class or a VM."""

import pytest

from support import objects
from support.api import Watch
from support.command import until, virsh
from support.daemons import down, restart_agent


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


def test_labels_change_without_a_restart_and_foreign_labels_are_kept(space):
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
        space.edit_class(memory={"size": "224Mi"})
        while len(updated) < 2:
            vm = next(watch)["object"]
            name = vm["metadata"]["name"]
            ready[name] = objects.condition(vm, "Ready")["status"] == "True"
            assert any(ready.values())
            if ready[name] and "lastStop" in vm["status"]:
                updated.add(name)
    assert {space.xml(name).find("memory").text for name in updated} == {str(224 << 10)}
    assert [disk["metadata"]["uid"] for disk in space.get("vd")["items"]] == disks


def test_manual_update_policy_only_reports_the_instance_as_outdated(space):
    space.launch(spec={"updatePolicy": "Manual"})
    space.edit_class(cpu={"cores": 2})
    until(lambda: space.up_to_date()["reason"] == "UpdateIsManual")
    assert space.get("vm/node")["spec"]["cpu"]["cores"] == 1


def test_change_that_would_lose_data_is_refused_entirely(space):
    space.launch(root="128Mi", runPolicy="AlwaysOff", wait=None)
    space.wait_state("instance/node", "Stopped")
    space.apply(objects.instance_class(space.name, cores=2, root="128Mi", image="debian"))
    until(lambda: "spec.dataSource: cannot be changed" in space.up_to_date()["message"])
    assert space.get("vm/node")["spec"]["cpu"]["cores"] == 1


def test_disk_dropped_from_the_class_is_detached_and_kept(space):
    space.launch(runPolicy="AlwaysOff", disks={"additionalDisks": [{"size": "1Mi"}]}, wait=None)
    space.wait_state("instance/node", "Stopped")
    space.apply(objects.instance_class(space.name))
    space.wait("instance/node", "Running")
    assert len(space.xml().findall("devices/disk[@device='disk']")) == 1
    assert space.file("vd/node-additional-disk-0").exists()


def test_instance_that_needs_a_missing_feature_is_refused(space):
    sizeless = objects.instance_class(space.name, disks={"additionalDisks": [{}]})
    instance = objects.instance("node", space.name)
    assert "without a size" in space.apply(sizeless, instance, status=1).stderr
    assert space.call("GET", f"class/{space.name}").status == 404

    space.apply(objects.instance("early", space.name))
    assert "warning: spec.additionalDisks[0].size" in space.apply(sizeless).stderr
    answer = space.call("POST", "instance", instance)
    assert answer.status == 422 and "without a size" in answer.body["message"]
    space.wait_message("instance/early", "without a size")
    assert space.names("vm") == []

    space.apply(objects.instance_class(space.name, runPolicy="AlwaysOff"), instance)
    space.wait_state("instance/early", "Stopped")


def disk_uids(space):
    return {disk["metadata"]["name"]: disk["metadata"]["uid"] for disk in space.get("vd")["items"]}


def test_recreate_discards_disks_only_if_the_new_vm_can_be_created(space):
    space.launch(spec={"updatePolicy": "Recreate"}, disks={"etcdDisk": {"size": "1Mi"}})
    before, old_file, pid = disk_uids(space), space.file("vd/node-boot"), space.qemu_pid()

    for change, cause in (
        ({"image": "absent"}, "clustervirtualimage/absent does not exist"),
        ({"root": "1Mi"}, "its image needs"),
        ({"memory": "100Ti"}, "the host lacks"),
    ):
        space.apply(objects.instance_class(space.name, additionalLabels={"new": "1"}, **change))
        until(lambda: cause in space.up_to_date()["message"])
    assert space.get("vm/node")["metadata"]["labels"]["new"] == "1"
    assert (disk_uids(space), space.qemu_pid()) == (before, pid)

    smaller = objects.instance_class(space.name, root="32Mi")
    assert "lose its disks" in space.apply(smaller, flags=["--dry-run"]).stdout
    space.edit(terminationGracePeriodSeconds=0)
    space.apply(smaller)
    until(lambda: disk_uids(space).get("node-boot") not in (None, before["node-boot"]))
    space.wait("instance/node", "Running")
    assert space.status("vd/node-boot")["capacity"] == "32Mi" and not old_file.exists()


def test_dry_run_lists_the_vms_that_would_restart(space):
    space.launch()
    space.launch("pinned", spec={"updatePolicy": "Manual"})
    space.start_blank("own")
    generation = space.get("vm/node")["metadata"]["generation"]

    def dry_run(document):
        return space.apply(document, flags=["--dry-run"]).stdout.splitlines()[1:]

    def dry_run_class(**fields):
        return dry_run(objects.instance_class(space.name, **fields))

    node = f"  virtualmachine/node in {space.name} would"
    assert dry_run_class(cores=2, additionalLabels={"a": "b"}) == []
    assert dry_run_class(bootloader="EFI") == [f"{node} restart, to change bootloader"]
    assert dry_run_class(runPolicy="AlwaysOff") == [f"{node} stop"]
    assert dry_run_class(image="debian")[0].startswith(f"{node} not be updated")
    assert (
        "wait for a manual restart"
        in dry_run(objects.blank_machine("own", bootloader="EFI")[1])[0]
    )
    assert space.get("vm/node")["metadata"]["generation"] == generation
    assert "forecast" not in space.status(f"class/{space.name}")


def test_policy_changes_apply_to_an_instance_that_waits_for_an_update_slot(space):
    for name in "one", "two":
        space.launch(name)
    for name in "one", "two":
        virsh("suspend", space.domain(name))
        space.wait_state(f"vm/{name}", "DomainPaused")

    space.edit_class(cpu={"cores": 2}, liveMigrationPolicy="Never")
    until(lambda: space.up_to_date("two")["reason"] == "WaitingForTurn")
    spec = space.get("vm/two")["spec"]
    assert (spec["cpu"]["cores"], spec["liveMigrationPolicy"]) == (1, "Never")


@pytest.mark.slow
def test_update_slot_is_held_for_an_annotation_change_and_while_libvirt_is_down(space):
    for name in "one", "two":
        space.launch(name)
    space.wait("instance/one")
    space.edit_class(additionalAnnotations={objects.HUGEPAGES: "2Mi"})
    space.wait_state("vm/one", "RestartWaits")
    assert space.up_to_date("two")["reason"] == "WaitingForTurn"

    space.edit_class(additionalAnnotations=None)
    space.wait("instance/one")
    with down("DVPNODE_LIBVIRTD_PIDFILE"):
        restart_agent()
        space.edit_class(bootloader="EFI")
        space.wait("vm/one", "AwaitingRestartToApplyConfiguration")
        assert space.up_to_date("two")["reason"] == "WaitingForTurn"
