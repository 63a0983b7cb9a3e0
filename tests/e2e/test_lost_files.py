"""The agent does not stop a VM that has lost a file, because QEMU may hold the only copy."""

import shutil

import pytest

from support import objects, storage
from support.command import dvpnode, until
from support.daemons import allocatable_for
from support.groups import BLANK, Group

AUTOMATIC = {"disruptions": {"restartApprovalMode": "Automatic"}}


def wait_lost(space, path, name="node"):
    status = space.wait_state(f"vm/{name}", "FileLost")
    assert str(path) in status["summary"]["message"] and status["phase"] == "Running"
    assert "delete" not in status["summary"]["tip"].lower()


def test_unlinked_disk_is_rescued_from_the_guest_that_keeps_running(space, tmp_path):
    space.apply(objects.disk("node"))
    space.wait("vd/node")
    storage.write_as_guest(space, "vd/node", 5)
    space.start_blank(**AUTOMATIC)
    pid, path = space.qemu_pid(), space.file("vd/node")
    path.unlink()

    space.edit(memory={"size": "128Mi"})
    wait_lost(space, path)
    summary = space.wait_state("vd/node", "FileLost")["summary"]
    assert "delete" not in summary["tip"].lower()
    assert "is gone" in space.run("restart", "node", "--force", status=1).stderr

    space.apply(objects.snapshot("rescue", "node", requiredConsistency=False))
    space.wait("vds/rescue")
    assert storage.guest_view(space, "vds/rescue", tmp_path)[:2] == b"\5\5"
    assert space.qemu_pid() == pid
    space.run("stop", "node")


@pytest.mark.parametrize("lost", ["base image", "NVRAM", "seed", "attached disk"])
def test_restart_waits_for_every_file_that_the_next_start_needs(space, imports, tmp_path, lost):
    storage.import_bytes(space, imports, storage.content(41))
    reference = {"type": "UserDataRef", "userDataRef": {"kind": "Secret", "name": "join"}}
    spec = {"bootloader": "EFI", "provisioning": reference, "terminationGracePeriodSeconds": 0}
    space.apply(
        objects.secret("join", userData="#cloud-config\n"),
        objects.disk("node", image="os", kind="VirtualImage"),
        objects.machine("node", "node", **spec, **AUTOMATIC),
        objects.disk("data"),
        objects.attachment("data", "node", "data"),
    )
    space.wait_state("vmbda/data", "Attached")
    space.run("delete", "secret/join")
    directory, pid = space.file("vm/node"), space.qemu_pid()
    path = {
        "base image": space.file("vi/os"),
        "NVRAM": next(directory.glob("*.fd")),
        "seed": next(directory.glob("*.iso")),
        "attached disk": space.file("vd/data"),
    }[lost]
    moved = path.rename(path.with_name("aside"))

    space.edit(memory={"size": "192Mi"})
    if lost == "seed":
        space.wait_state("vm/node", "RestartWaits")
        space.run("restart", "node", status=1)
    wait_lost(space, path)
    assert space.qemu_pid() == pid

    moved.rename(path)
    space.edit(memory={"size": "160Mi"})
    space.wait_last_stop()
    space.wait("vm/node", "ConfigurationApplied")


def test_taint_and_preemption_spare_a_guest_with_a_lost_file(own_host):
    with own_host(allocatable_for(2000)) as space:
        space.apply(objects.priority_class("high", 10), objects.priority_class("low", -1))
        space.start_blank(priorityClassName="low")
        space.start_blank("other")
        pid, path = space.qemu_pid(), space.file("vd/node")
        path.unlink()

        space.start_blank("urgent", priorityClassName="high")
        wait_lost(space, path)
        assert space.phases()["other"] != "Running"

        drained = dvpnode("drain", "--stop", "--timeout=60s", status=1).stdout
        assert "left running" in drained and str(path) in drained
        assert space.qemu_pid() == pid and space.phases()["urgent"] != "Running"
        dvpnode("uncordon")


def test_disk_whose_directory_is_gone_is_rescued_into_the_default_class(own_host, tmp_path):
    directory = tmp_path / "far"
    directory.mkdir()
    with own_host(f"[storage-folders]\nfar={directory}\n") as space:
        space.apply(objects.storage_class(space.name, folder="far"))
        space.apply(objects.disk("node", storageClassName=space.name))
        space.wait("vd/node")
        storage.write_as_guest(space, "vd/node", 6)
        space.apply(objects.machine("node", "node", terminationGracePeriodSeconds=0))
        space.wait("vm/node", "Running")
        shutil.rmtree(directory)
        space.run("annotate", f"sc/{space.name}", "seen=again")
        space.wait_state(f"sc/{space.name}", "MountGone")

        space.apply(objects.snapshot("rescue", "node", requiredConsistency=False))
        assert space.wait("vds/rescue")["status"]["storageClassName"] == "local"
        assert storage.guest_view(space, "vds/rescue", tmp_path)[:2] == b"\6\6"
        until(lambda: space.status("vm/node")["summary"]["state"] == "FileLost")
        directory.mkdir()
        (directory / ".dvpnode-storage").touch()
        space.clear()


@pytest.mark.parametrize("lost", ["vd/node-etcd", "vi/os"])
def test_recreate_is_blocked_by_a_lost_etcd_disk_or_image(space, imports, lost):
    storage.import_bytes(space, imports, storage.content(42))
    space.apply(objects.disk("blank"))
    disks = {"etcdDisk": {"size": "2Mi"}}
    space.launch(spec={"updatePolicy": "Recreate"}, disks=disks, **BLANK)
    space.edit(terminationGracePeriodSeconds=0)
    space.wait("vi/os")
    pid = space.qemu_pid()
    space.file(lost).unlink()

    space.apply(objects.instance_class(space.name, "os", "VirtualImage", disks=disks))
    until(
        lambda: objects.condition(space.get("instance/node"), "UpToDate")["reason"]
        == "UpdateRefused"
    )
    until(lambda: space.status(lost)["phase"] != "Ready")
    assert space.qemu_pid() == pid


def test_scaling_down_spares_an_instance_whose_etcd_disk_file_is_lost(space):
    group = Group(space)
    group.apply_class(disks={"etcdDisk": {"size": "2Mi"}}, **BLANK)
    group.create(2)
    for name in group.wait_names(0, 1):
        space.wait(f"instance/{name}", "Running")
        space.edit(name, terminationGracePeriodSeconds=0)
    pid, path = space.qemu_pid("pool-1"), space.file("vd/pool-1-etcd")
    path.unlink()

    group.edit(replicas=0)
    group.wait_names(1)
    wait_lost(space, path, "pool-1")
    assert space.qemu_pid("pool-1") == pid
