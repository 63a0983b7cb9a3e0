from support import objects
from support.command import until, virsh
from support.daemons import restart_agent


def targets(space, name="node"):
    """Returns the target of each disk of the running domain, by serial."""
    disks = space.xml(name).findall("devices/disk[@device='disk']")
    return {disk.findtext("serial"): disk.find("target").get("dev") for disk in disks}


def test_attachment_plugs_and_unplugs_and_survives_restarts(space):
    space.apply(objects.attachment("a", "node", "a"), objects.attachment("b", "node", "b"))
    space.wait_state("vmbda/a", "VirtualMachineNotFound")
    space.start_blank()
    pid = space.qemu_pid()
    space.wait_state("vmbda/a", "BlockDeviceNotReady")
    for name in "a", "b":
        space.apply(objects.disk(name))
        assert space.wait(f"vmbda/{name}")["status"]["phase"] == "Attached"
    assert space.status("vd/a")["attachedToVirtualMachines"] == [{"name": "node", "mounted": True}]

    space.run("delete", "vmbda/a")
    space.apply(objects.disk("more"))
    space.edit(blockDeviceRefs=[{"kind": "VirtualDisk", "name": name} for name in ("node", "more")])
    expected = {space.serial("node"): "sda", space.serial("more"): "sdb", space.serial("b"): "sdab"}
    until(lambda: targets(space) == expected)
    assert space.qemu_pid() == pid
    assert objects.condition(space.get("vm/node"), "DomainInSync")["status"] == "True"

    restart_agent()
    space.run("stop", "node")
    assert space.wait_state("vmbda/b", "VirtualMachineNotRunning")["phase"] == "Pending"
    space.run("start", "node")
    assert targets(space) == expected
    assert space.serial("b") not in virsh("dumpxml", "--inactive", space.domain())
    space.wait("vmbda/b")
    claim = space.status("vm/node")["blockDeviceRefs"][-1]
    assert (claim["name"], claim["attached"], claim["hotplugged"]) == ("b", True, True)

    space.run("delete", "vd/b", "--wait=false")
    space.wait_state("vd/b", "DeletionWaits")
    space.run("delete", "vmbda/b", "vd/b")
    assert len(targets(space)) == 2


def test_two_vms_never_share_a_disk(space):
    for name in "one", "two":
        space.start_blank(name)
    space.apply(objects.disk("data"))
    space.wait("vd/data")
    space.apply(
        objects.attachment("one", "one", "data"),
        objects.attachment("two", "two", "data"),
        objects.attachment("root", "two", "one"),
    )
    space.wait("vmbda/one")
    space.apply(
        objects.attachment("again", "one", "data"),
        objects.machine("three", "data", terminationGracePeriodSeconds=0),
    )
    for label in "vmbda/two", "vmbda/root", "vm/three":
        space.wait_state(label, "DiskInUse")
    space.wait_state("vmbda/again", "AlreadyAttached")
    assert len(targets(space, "two")) == 1

    space.run("delete", "vmbda/again", "vm/three")
    space.run("delete", "vmbda/one")
    space.wait("vmbda/two")
    assert space.serial("data") in targets(space, "two").keys() - targets(space, "one").keys()


def test_attachment_follows_a_recreated_vm(space):
    space.start_blank()
    space.apply(objects.disk("data"), objects.attachment("data", "node", "data"))
    space.wait("vmbda/data")
    space.run("delete", "vm/node")
    space.wait_state("vmbda/data", "VirtualMachineNotFound")
    until(lambda: "usedBy" not in space.status("vd/data"))
    space.start_blank()
    space.wait("vmbda/data")

    virsh("detach-disk", space.domain(), "sdaa", "--live")
    until(lambda: space.serial("data") in targets(space))


def test_lost_disk_does_not_keep_its_vm_from_starting(space):
    space.start_blank()
    space.apply(objects.disk("data"), objects.attachment("data", "node", "data"))
    space.wait("vmbda/data")
    space.run("stop", "node")
    space.file("vd/data").unlink()
    restart_agent()
    space.wait_message("vmbda/data", "is gone")
    space.run("start", "node")
    assert len(targets(space)) == 1 and not space.file("vd/data").exists()


def test_vm_accepts_at_most_sixteen_devices(space):
    space.start_blank(runPolicy="AlwaysOff", wait=None)
    for i in range(16):
        name = f"data-{i:02}"
        space.apply(objects.disk(name, "1Mi"), objects.attachment(name, "node", name))
        space.wait(f"vd/{name}")
    space.wait_state("vmbda/data-15", "BlockDeviceLimitExceeded")
    space.run("delete", "vmbda/data-03")
    space.wait_state("vmbda/data-15", "VirtualMachineNotRunning")
    space.edit(runPolicy="AlwaysOn")
    space.wait("vmbda/data-15")
    assert len(targets(space)) == 16
