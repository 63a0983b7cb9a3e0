"""Restoring a backup does not undo work that the host has completed since the backup."""

import shutil

import pytest

from support import groups, objects, storage
from support.command import dvpnode, until
from support.groups import OFF, PAUSED, Group

WITH_AND_WITHOUT_RECORDS = pytest.mark.parametrize("has_records", [True, False])


class Backup:
    def __init__(self, directory):
        self.directory, self.options = directory, ("--config", directory / "dvpnode.conf")

    def take(self):
        dvpnode("backup", self.directory / "backup.db", *self.options)

    def restore(self, has_records=True):
        if not has_records:
            shutil.rmtree(self.directory / "state/recovery")
        return dvpnode("restore", self.directory / "backup.db", *self.options).stdout


@pytest.fixture
def backup(tmp_path):
    return Backup(tmp_path)


def paused(document):
    return objects.with_metadata(document, annotations={PAUSED: "true"})


def unpause(space, *labels):
    for label in labels:
        space.run("annotate", label, f"{PAUSED}-")


@WITH_AND_WITHOUT_RECORDS
def test_finished_volumes_are_not_recreated_from_newer_sources(
    storage_host, backup, imports, tmp_path, has_records
):
    source = imports / f"{tmp_path.name}.img"
    source.write_bytes(storage.content(1))
    direct = objects.disk("direct")
    direct["spec"]["dataSource"] = objects.image("os", source.as_uri())["spec"]["dataSource"]
    paused_labels = "vi/os", "vd/direct"
    labels = *paused_labels, "vd/overlay", "vd/copy", "vds/saved"
    with storage_host() as space:
        space.apply(
            paused(objects.image("os", source.as_uri())),
            paused(direct),
            objects.disk("overlay", image="os", kind="VirtualImage"),
            objects.disk("copy", image="overlay", kind="VirtualDisk"),
            objects.snapshot("saved", "overlay"),
        )
        backup.take()
        unpause(space, *paused_labels)
        for label in labels:
            space.wait(label)
        storage.write_as_guest(space, "vd/overlay", 3)
        space.apply(objects.disk("copy", "96Mi", image="overlay", kind="VirtualDisk"))
        until(lambda: space.status("vd/copy")["capacity"] == "96Mi")
        files = {label: space.file(label) for label in labels}
        views = {label: storage.guest_view(space, label, tmp_path) for label in labels}

    source.write_bytes(storage.content(2))
    backup.restore(has_records)
    with storage_host():
        unpause(space, *paused_labels)
        for label in labels:
            space.wait(label)
        assert {label: space.file(label) for label in labels} == files
        assert all(storage.guest_view(space, label, tmp_path) == views[label] for label in labels)
        assert space.status("vd/copy")["capacity"] == "96Mi"
        assert space.status("vd/overlay")["base"]["id"] == space.status("vi/os")["cache"]["id"]
        assert len(space.names("vd")) == 3


def test_upload_that_came_after_the_backup_is_kept(storage_host, backup, tmp_path):
    (tmp_path / "os.img").write_bytes(storage.content(3))
    with storage_host() as space:
        space.apply(
            objects.make(objects.DVP, "VirtualImage", "os", spec={"dataSource": {"type": "Upload"}})
        )
        backup.take()
        space.run("image", "upload", tmp_path / "os.img", "vi/os")
        path = space.file("vi/os")
    backup.restore()
    with storage_host():
        space.wait("vi/os")
        assert space.file("vi/os") == path


def test_vms_keep_changes_made_after_the_backup(own_host, backup):
    with own_host() as space:
        for name in "stopped", "changed":
            space.start_blank(name, disruptions={"restartApprovalMode": "Automatic"})
        backup.take()
        space.run("stop", "stopped")
        space.apply(objects.disk("data"), objects.attachment("data", "changed", "data"))
        space.edit("changed", cpu={"cores": 2})
        space.wait_state("vmbda/data", "Attached")
        space.wait("vm/changed", "ConfigurationApplied")
        pid = space.qemu_pid("changed")
    assert "paused" not in backup.restore()
    with own_host():
        space.start_blank("later")
        assert space.phases() == {"stopped": "Stopped", "changed": "Running", "later": "Running"}
        assert space.status("vd/data")["attachedToVirtualMachines"][0]["name"] == "changed"
        assert space.wait("vm/changed", "ConfigurationApplied")["spec"]["cpu"]["cores"] == 2
        assert space.qemu_pid("changed") == pid


def test_old_specs_delete_no_disk(own_host, backup, add_tiny):
    with own_host() as space:
        add_tiny(space)
        recreated, grown = Group(space, "recreated"), Group(space, "grown")
        recreated.apply_class(**OFF)
        recreated.create(1, "Recreate")
        grown.create(1)
        space.apply(objects.instance("node", space.name, updatePolicy="Recreate"))
        for name in "recreated-0", "grown-0", "node":
            space.wait_state(f"instance/{name}", "Stopped")
        backup.take()
        space.edit_class(cpu={"cores": 2})
        grown.edit(replicas=2)
        recreated.wait_names(1)
        until(lambda: [vm["spec"]["cpu"]["cores"] for vm in space.get("vm")["items"]] == [2] * 4)
        until(lambda: set(space.phases().values()) == {"Stopped"})
        uids = grown.uids("vd")

    output = backup.restore()
    assert all(
        f"{name} -n {space.name} is paused" in output for name in ("recreated", "grown", "node")
    )
    with own_host():
        recreated.apply_class(cores=2, **OFF)
        space.apply(groups.manifest("grown", space.name, 2))
        unpause(space, recreated.label, grown.label, "instance/node")
        for group in recreated, grown:
            group.wait_state("Ready")
        space.wait("instance/node", "UpToDate")
        assert grown.uids("vd") == uids


def test_deleting_a_vm_that_may_have_migrated_keeps_its_shared_disk(own_host, backup, tmp_path):
    directory = tmp_path / "shared"
    directory.mkdir()
    settings = f"[storage-folders]\nshared={directory}\n"
    with own_host(settings) as space:
        space.apply(objects.storage_class(space.name, folder="shared", shared="true"))
        space.apply(objects.disk("node", storageClassName=space.name))
        space.apply(objects.machine("node", "node", terminationGracePeriodSeconds=0))
        space.wait("vm/node", "Running")
        backup.take()
        # Simulate a migration to another host: the objects are gone, and the file remains.
        path = space.file("vd/node")
        saved = shutil.copy(path, tmp_path)
        space.run("delete", "vm/node", "vd/node")
        shutil.move(saved, path)

    assert "is paused" in backup.restore()
    with own_host(settings):
        space.run("delete", "vm/node", "vd/node", "--wait=false")
        unpause(space, "vm/node")
        space.clear()
    assert path.exists()


def test_restoring_a_newer_backup_after_an_older_one_duplicates_no_disk(
    storage_host, backup, tmp_path
):
    with storage_host() as space:
        backup.take()
        older = shutil.move(tmp_path / "backup.db", tmp_path / "older.db")
        space.apply(objects.disk("data"))
        uid = space.wait("vd/data")["metadata"]["uid"]
        backup.take()
    dvpnode("restore", older, *backup.options)
    with storage_host():
        dvpnode("wait", "--for=condition=Ready", f"vd/recovered-{uid}")
    backup.restore()
    with storage_host():
        assert dvpnode("get", "vd", "-A", "-o", "name").stdout.split() == ["virtualdisk/data"]
        assert space.wait("vd/data")["metadata"]["uid"] == uid


def test_old_run_policy_and_old_taint_stop_no_guest(own_host, backup):
    def taint(*taints):
        space.patch(f"host/{space.names('host')[0]}", {"spec": {"taints": taints}})

    with own_host() as space:
        space.apply(objects.disk("blank"))
        space.launch(wait=None, **groups.BLANK, **OFF)
        space.wait_state("instance/node", "Stopped")
        space.edit(terminationGracePeriodSeconds=0)
        taint({"key": "repair", "effect": "NoExecute"})
        backup.take()
        taint()
        space.edit_class(runPolicy="AlwaysOn")
        space.wait("instance/node", "Running")
        pid = space.qemu_pid()
    assert "is paused" in backup.restore()
    with own_host():
        space.start_blank("later")
        assert space.qemu_pid() == pid
        space.edit_class(runPolicy="AlwaysOn")
        unpause(space, "instance/node")


def test_deleted_objects_are_reported_and_get_no_new_disks(own_host, backup, add_tiny):
    with own_host() as space:
        add_tiny(space)
        shrunk, deleted = Group(space, "shrunk"), Group(space, "deleted")
        shrunk.apply_class(**OFF)
        for group in shrunk, deleted:
            group.create(1)
            space.wait_state(f"instance/{group.name}-0", "Stopped")
        space.apply(objects.disk("data"))
        space.wait("vd/data")
        backup.take()
        shrunk.edit(replicas=0)
        shrunk.wait_names()
        space.run("delete", deleted.label, "vd/data")
    output = backup.restore()
    assert all(each in output for each in ("scaled or edited", "been deleted since", "has no file"))
    with own_host():
        for group in shrunk, deleted:
            group.wait_state("Paused")
        assert not list((backup.directory / "state/disks").glob("*.qcow2"))
        for kind in "group", "instance", "vm":
            space.run("delete", kind, "--all", "--wait=false")
            space.run("annotate", kind, "--all", f"{PAUSED}-", status=None)
