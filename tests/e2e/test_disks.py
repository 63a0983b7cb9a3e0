import json

from support import objects
from support.command import run, until, virsh
from support.daemons import restart_agent


def test_root_disk_smaller_than_its_image_reports_both_sizes_and_can_be_fixed(space):
    space.launch(root="16Mi", wait=None)
    assert space.wait_state("vd/node-boot", "WrongSize")["phase"] == "Failed"
    space.wait_message("instance/node", "size is 16Mi, and its image needs 32Mi")
    assert not space.file("vd/node-boot").exists()
    space.launch(root="32Mi")


def test_disk_cannot_shrink_or_change_its_source(space):
    space.apply(objects.disk("data", "1G"))
    assert space.wait("vd/data")["status"]["capacity"] == "954Mi"
    assert (
        "900Mi is less than the disk's 954Mi"
        in space.apply(objects.disk("data", "900Mi"), status=1).stderr
    )
    assert "the maximum is 2Pi" in space.apply(objects.disk("data", "3Pi"), status=1).stderr
    assert "spec.dataSource" in space.apply(objects.disk("data", "1G", "tiny"), status=1).stderr
    info = json.loads(run("qemu-img", "info", "--output=json", space.file("vd/data")).stdout)
    assert info["virtual-size"] == 954 << 20


def test_disk_waits_for_its_storage_class(space):
    space.apply(objects.disk("data", storageClassName=space.name))
    space.wait_state("vd/data", "StorageClassNotReady")
    space.apply(objects.storage_class(space.name))
    assert space.wait("vd/data")["status"]["storageClassName"] == space.name


def test_lost_disk_is_never_recreated(space):
    space.launch()
    path = space.file("vd/node-boot")
    aside = path.with_suffix(".aside")
    path.rename(aside)
    virsh("destroy", space.domain())
    assert space.wait_state("vd/node-boot", "FileLost")["phase"] == "PVCLost"
    space.wait_message("instance/node", f"{path} is gone")
    assert not path.exists()
    aside.rename(path)
    restart_agent()
    space.wait("instance/node", "Running")


def test_lost_disk_in_a_shared_directory_is_detected(space):
    space.apply(
        objects.storage_class(space.name, shared="true"),
        objects.disk("data", storageClassName=space.name),
    )
    space.wait("vd/data")
    space.file("vd/data").unlink()
    restart_agent()
    assert space.wait_state("vd/data", "FileLost")["phase"] == "PVCLost"


def test_disk_is_attached_to_one_vm_at_a_time(space):
    space.apply(
        objects.disk("a"),
        objects.disk("b"),
        objects.machine("one", "a", "b", terminationGracePeriodSeconds=0),
        objects.machine("two", "b", "a", terminationGracePeriodSeconds=0),
    )
    first = until(lambda: virsh("list", "--name")).split("_")[1]
    second = {"one": "two", "two": "one"}[first]
    assert (
        f"virtualmachine/{first}"
        in space.wait_state(f"vm/{second}", "DiskInUse")["summary"]["message"]
    )
    assert space.status("vd/a")["attachedToVirtualMachines"] == [{"name": first, "mounted": True}]
    space.run("delete", f"vm/{first}")
    space.wait(f"vm/{second}", "Running")


def test_running_vm_keeps_a_disk_that_was_removed_from_its_spec(space):
    space.apply(objects.disk("a"), objects.disk("b"), objects.machine("one", "a", "b"))
    space.wait("vm/one", "Running")
    space.apply(objects.machine("one", "a"), objects.machine("two", "b"))
    space.wait_state("vm/two", "DiskInUse")
    virsh("destroy", space.domain("one"))
    space.wait("vm/two", "Running")


def test_image_is_attached_read_only_to_many_vms(space):
    for name in "one", "two":
        space.apply(
            objects.machine(
                name,
                terminationGracePeriodSeconds=0,
                blockDeviceRefs=[{"kind": "ClusterVirtualImage", "name": "tiny"}],
            )
        )
        space.wait(f"vm/{name}", "Running")
        assert space.xml(name).find("devices/disk/readonly") is not None
    assert len(space.status("cvi/tiny")["usedBy"]) == 2
