"""Edits whose effects on disks cannot be undone."""

import pytest

from support import groups, objects, storage
from support.api import MERGE_PATCH
from support.command import until
from support.groups import OFF, PAUSED, Group

ETCD = {"etcdDisk": {"size": "2Mi"}}
DRY_RUN = ["--dry-run"]


def additional_disks(*sizes):
    return {"additionalDisks": [{"size": size} for size in sizes]}


def stopped_class(space, name=None, **fields):
    return objects.instance_class(name or space.name, **OFF, **fields)


def launch(space, name="node", policy="InPlace", **fields):
    space.apply(
        stopped_class(space, **fields), objects.instance(name, space.name, updatePolicy=policy)
    )
    space.wait_state(f"instance/{name}", "Stopped")


def capacity(space, name):
    return space.status(f"vd/{name}")["capacity"]


def disk_lines(result):
    words = [line.split(maxsplit=3) for line in result.stdout.splitlines()]
    return {
        each[0].split("/")[1]: each[3] for each in words if each[1] == "in" and "disk/" in each[0]
    }


def test_apply_and_its_dry_run_list_the_disks_that_grow_or_are_detached(space):
    launch(space, disks={**ETCD, **additional_disks("1Mi", "1Mi")})
    edited = stopped_class(space, root="128Mi", disks=additional_disks("1Mi"))
    detach = "be detached from virtualmachine/node, and keep its data"
    for flags, verb in (DRY_RUN, "would"), ([], "will"):
        assert capacity(space, "node-boot") == "64Mi"
        assert disk_lines(space.apply(edited, flags=flags)) == {
            "node-boot": f"{verb} grow from 64Mi to 128Mi, which cannot be undone",
            "node-etcd": f"{verb} {detach}",
            "node-additional-disk-1": f"{verb} {detach}",
        }
    until(lambda: capacity(space, "node-boot") == "128Mi")
    assert "forecast" not in space.status(f"class/{space.name}")


def test_edits_of_a_disk_and_of_a_vm_are_listed_too(space):
    vm = objects.machine("node", "one", "two", **OFF)
    space.apply(objects.disk("one"), objects.disk("two"), vm)
    space.wait_state("vm/node", "Stopped")
    edits = objects.disk("one", "65Mi"), objects.machine("node", "one", **OFF)
    lines = disk_lines(space.apply(*edits, flags=DRY_RUN))
    assert "grow from 64Mi to 65Mi" in lines["one"] and "detached" in lines["two"]


def test_disks_are_listed_for_a_recreation_that_waits_and_for_scaling_down(space):
    launch(space, policy="Recreate", disks=ETCD)
    lines = disk_lines(space.apply(stopped_class(space, image="later"), flags=DRY_RUN))
    assert lines == {
        "node-boot": "would be deleted",
        "node-etcd": "would be deleted, and its data retained for 24 h",
    }
    space.apply(groups.manifest("pool", space.name, 2))
    space.wait_state("instance/pool-1", "Stopped")
    smaller = groups.manifest("pool", space.name, 1)
    assert set(disk_lines(space.apply(smaller, flags=DRY_RUN))) == {"pool-1-boot", "pool-1-etcd"}


def test_dry_run_checks_an_instance_against_the_class_in_the_same_files(space):
    launch(space)
    name = f"{space.name}-next"
    files = stopped_class(space, name, root="96Mi"), objects.instance("node", name)
    assert "to 96Mi" in disk_lines(space.apply(*files, flags=DRY_RUN))["node-boot"]
    assert space.call("GET", f"class/{name}").status == 404

    assumed = {"status": {"assumedClass": {**files[0], "spec": {}}}}
    assert space.call("PATCH", "instance/node?dryRun=All", assumed, MERGE_PATCH).status == 422
    assert space.call("PATCH", "instance/node", assumed, MERGE_PATCH).status == 400


@pytest.mark.parametrize("kind", ["instance", "group"])
def test_policy_applied_with_the_class_governs_that_class_edit(space, kind):
    def owner(policy):
        if kind == "group":
            return groups.manifest("node", space.name, 1, policy)
        return objects.instance("node-0", space.name, updatePolicy=policy)

    space.apply(stopped_class(space), owner("Recreate"))
    space.wait_state("instance/node-0", "Stopped")
    uid, files = space.uid("vd/node-0-boot"), (stopped_class(space, root="96Mi"), owner("InPlace"))
    for flags in DRY_RUN, []:
        output = space.apply(*files, flags=flags).stdout
        assert output.count("grow from") == 1 and "deleted" not in output
    until(lambda: capacity(space, "node-0-boot") == "96Mi")
    assert space.uid("vd/node-0-boot") == uid


def test_only_the_end_state_of_the_files_is_acted_on(space):
    launch(space, "moved", "Recreate")
    launch(space, "released", "Manual")
    uid, other = space.uid("vd/moved-boot"), f"{space.name}-next"
    space.apply(
        stopped_class(space, root="5Gi"),
        stopped_class(space, other),
        objects.instance("moved", other, updatePolicy="Recreate"),
    )
    until(lambda: space.up_to_date("released")["reason"] == "UpdateIsManual")

    space.apply(stopped_class(space, root="96Mi"), objects.instance("released", space.name))
    until(lambda: space.up_to_date("released")["status"] == "True")
    until(lambda: capacity(space, "released-boot") == "96Mi")
    assert space.uid("vd/moved-boot") == uid
    assert PAUSED not in space.run("get", "instances", "-o", "yaml").stdout
    space.run("delete", "instance/moved", f"class/{other}")


def test_shortening_the_additional_disks_and_changing_one_takes_two_steps(space):
    launch(space, disks=additional_disks("1Mi", "4Mi"))
    other_class = {"additionalDisks": [{"size": "1Mi", "storageClass": "other"}]}
    for disks in additional_disks("4Mi"), other_class:
        error = space.apply(stopped_class(space, disks=disks), status=1).stderr
        assert "spec.additionalDisks" in error and "two steps" in error

    respelt = {"additionalDisks": [{"size": "1024Ki", "storageClass": "local"}]}
    for disks in respelt, additional_disks("4Mi"):
        space.apply(stopped_class(space, disks=disks))
    until(lambda: capacity(space, "node-additional-disk-0") == "4Mi")


def test_switching_classes_does_not_bypass_the_two_step_rule(space):
    launch(space, disks=additional_disks("1Mi", "4Mi"))
    space.apply(groups.manifest("pool", space.name, 0))
    name = f"{space.name}-next"
    shorter = stopped_class(space, name, disks=additional_disks("4Mi"))
    for switched in objects.instance("node", name), groups.manifest("pool", name, 0):
        assert "two steps" in space.apply(shorter, switched, flags=DRY_RUN, status=1).stderr
    space.apply(shorter)
    for switched in objects.instance("node", name), groups.manifest("pool", name, 0):
        assert "two steps" in space.apply(switched, status=1).stderr
    space.run("delete", f"class/{name}")
    space.apply(objects.instance("node", name))
    assert "two steps" in space.apply(shorter, status=1).stderr
    assert capacity(space, "node-additional-disk-0") == "1Mi"


def test_growth_beyond_the_whole_storage_is_refused(space):
    launch(space)
    space.apply(objects.disk("data"))
    space.wait("vd/data")
    for edit in stopped_class(space, root="1Pi"), objects.disk("data", "1Pi"):
        assert "whole capacity of storageclass/local" in space.apply(edit, status=1).stderr

    name = f"{space.name}-next"
    space.apply(stopped_class(space, name, root="1Pi"), objects.instance("node", name))
    until(lambda: "whole capacity" in space.up_to_date()["message"])
    assert capacity(space, "node-boot") == capacity(space, "data") == "64Mi"
    space.apply(objects.instance("node", space.name))
    space.run("delete", f"class/{name}")


@pytest.mark.parametrize("kind", ["instance", "group"])
def test_stopped_instances_grow_one_at_a_time(space, kind):
    names = [f"pool-{index}" for index in range(4)]
    instances = [objects.instance(name, space.name) for name in names]
    owners = [groups.manifest("pool", space.name, 4)] if kind == "group" else instances
    space.apply(stopped_class(space), *owners)
    for name in names:
        space.wait_state(f"instance/{name}", "Stopped")
        space.run("annotate", f"vd/{name}-boot", f"{PAUSED}=true")

    space.apply(stopped_class(space, root="96Mi"))
    until(lambda: [space.up_to_date(name)["reason"] for name in names].count("WaitingForTurn") == 3)
    sizes = [each["spec"]["persistentVolumeClaim"]["size"] for each in space.get("vd")["items"]]
    assert sorted(sizes) == ["64Mi"] * 3 + ["96Mi"]

    for name in names:
        space.run("annotate", f"vd/{name}-boot", f"{PAUSED}-")
    until(lambda: all(capacity(space, f"{name}-boot") == "96Mi" for name in names), timeout=30)


def test_class_with_a_smaller_size_keeps_the_disk_and_applies_its_other_changes(space):
    launch(space, root="128Mi")
    smaller = stopped_class(space, root="64Mi", cores=2)
    remark = "virtualdisk/node-boot stays at 128Mi, though the class asks for 64Mi"
    assert remark in space.apply(smaller).stdout
    space.wait_message("instance/node", remark)
    assert space.get("vm/node")["spec"]["cpu"]["cores"] == 2
    assert space.up_to_date()["status"] == "True" and capacity(space, "node-boot") == "128Mi"
    assert "DiskLargerThanClass" in space.event_reasons()

    space.apply(stopped_class(space, root="160Mi", cores=2))
    until(lambda: capacity(space, "node-boot") == "160Mi")
    assert space.up_to_date()["reason"] == "UpToDate"


def test_recreate_ignores_equivalent_spellings_of_a_value(space):
    group = Group(space)
    launch(space, policy="Recreate", disks=ETCD)
    group.create(1, "Recreate", template={"cloudInit": {"userData": "#!x"}})
    space.wait_state("instance/pool-0", "Stopped")
    uids = group.uids("vd")

    for named in "local", "":
        root = {"size": "65536Ki", "storageClass": named}
        etcd = {"size": "2000000", "storageClass": named}
        space.patch(f"class/{space.name}", {"spec": {"rootDisk": root, "etcdDisk": etcd}})
        for name in "node", "pool-0":
            until(lambda: space.status(f"instance/{name}")["classSnapshot"]["etcdDisk"] == etcd)
    group.edit_template(cloudInit={"userData": None, "userDataBase64": "IyF4"})
    until(lambda: "userDataBase64" in space.get("instance/pool-0")["spec"]["cloudInit"])
    assert group.uids("vd") == uids


def test_recreate_keeps_the_old_disks_unless_the_new_ones_fit(own_host, add_tiny, tmp_path):
    def edit(root, etcd):
        disks = {"rootDisk": {"size": root}, "etcdDisk": {"size": etcd}}
        for each in disks.values():
            each["storageClass"] = space.name
        space.patch(f"class/{space.name}", {"spec": disks})

    directory = tmp_path / "small"
    with storage.mounted(storage.make_file_system(tmp_path / "fs", 256), directory):
        with own_host(f"[storage-folders]\nsmall={directory}\n") as space:
            add_tiny(space)
            space.apply(
                objects.storage_class(space.name, folder="small", provisioning="preallocated")
            )
            launch(space, policy="Recreate", disks=ETCD)
            edit("100Mi", "60Mi")
            until(
                lambda: [each["status"].get("capacity") for each in space.get("vd")["items"]]
                == ["100Mi", "60Mi", "2Mi"]
            )
            space.wait_state("instance/node", "Stopped")
            uid = space.uid("vd/node-boot")

            # Each new disk fits alone, and both would if the old etcd disk were not retained.
            edit("110Mi", "70Mi")
            until(lambda: "its new disks need 180" in space.up_to_date()["message"])
            assert space.uid("vd/node-boot") == uid

            edit("110Mi", "8Mi")
            until(
                lambda: "110Mi"
                in [each["status"].get("capacity") for each in space.get("vd")["items"]]
            )
            space.clear()


def test_disk_whose_deletion_waits_can_be_snapshotted_and_copied(space, tmp_path):
    space.apply(objects.disk("data"), objects.machine("node", "data", **OFF))
    space.wait_state("vm/node", "Stopped")
    storage.write_as_guest(space, "vd/data", 7)
    space.run("delete", "vd/data", "--wait=false")
    space.wait_state("vd/data", "DeletionWaits")

    copy = objects.disk("copy", image="data", kind="VirtualDisk")
    space.apply(
        objects.snapshot("saved", "data"), copy, objects.image_of("os", "VirtualDisk", "data")
    )
    for label in "vds/saved", "vd/copy", "vi/os":
        space.wait(label)
    space.run("delete", "vm/node")
    space.run("wait", "--for=delete", "vd/data")
    for label in "vds/saved", "vd/copy", "vi/os":
        assert storage.guest_view(space, label, tmp_path)[:4] == b"\7" * 4


def test_name_conflict_gets_no_advice_to_delete_the_disk(space):
    space.apply(objects.disk("node-boot"))
    space.apply(stopped_class(space), objects.instance("node", space.name))
    assert "delete" not in space.wait_state("instance/node", "NameTaken")["summary"]["tip"].lower()
