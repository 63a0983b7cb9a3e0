"""The effects of editing a class or a VM."""

import pytest

from support import objects
from support.api import Watch
from support.command import until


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


def test_recreate_replaces_the_guest_and_its_disks(space):
    space.launch(spec={"updatePolicy": "Recreate"}, disks={"etcdDisk": {"size": "1Mi"}})
    before, old_file = disk_uids(space), space.file("vd/node-boot")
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
        "wait for a manual restart" in dry_run(objects.blank_machine("own", bootloader="EFI")[1])[0]
    )
    assert space.get("vm/node")["metadata"]["generation"] == generation
    assert "forecast" not in space.status(f"class/{space.name}")
