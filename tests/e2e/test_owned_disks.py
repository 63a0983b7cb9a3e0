"""A disk is neither deleted nor marked for deletion while its instance exists."""

from support import objects
from support.api import is_idle
from support.command import until
from support.groups import BLANK, OFF
from support.stored import editing_stored

DATA = "vd/node-additional-disk-0"


def launch(space):
    space.apply(objects.disk("blank"))
    space.launch(wait=None, disks={"additionalDisks": [{"size": "8Mi"}]}, **BLANK, **OFF)
    until(lambda: space.phases() == {"node": "Stopped"})
    space.wait(DATA)


def is_marked_for_deletion(space, label):
    until(is_idle)
    return "deletionTimestamp" in space.get(label)["metadata"]


def test_disk_of_an_existing_instance_is_not_deleted(space):
    launch(space)
    space.run("annotate", DATA, "dvpnode.io/discard=true")
    for flags in ["--dry-run"], ["--wait=false"], ["--cascade=orphan"]:
        error = space.run("delete", DATA, *flags, status=1).stderr
        assert "belongs to dvpinstance/node" in error and "remove it from the class" in error
    space.run("delete", "instance/node", DATA, "--dry-run")
    assert not is_marked_for_deletion(space, DATA)
    space.run("delete", DATA, "instance/node")


def test_disk_survives_deletion_of_an_owner_that_replaced_its_instance_reference(space):
    launch(space)
    uid = space.call("POST", "secret", objects.secret("owner")).body["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "Secret", "name": "owner", "uid": uid}
    space.patch(DATA, {"metadata": {"ownerReferences": [owner]}})
    space.run("delete", "secret/owner")
    assert space.call("DELETE", DATA).status == 403
    assert not is_marked_for_deletion(space, DATA)


def test_detached_disk_is_deleted_once_it_is_discarded(space):
    launch(space)
    path = space.file(DATA)
    space.patch(f"class/{space.name}", {"spec": {"additionalDisks": None}})
    until(lambda: len(space.get("vm/node")["spec"]["blockDeviceRefs"]) == 1)
    error = space.run("delete", DATA, status=1).stderr
    space.run(*error.partition(": dvpnode ")[2].split())
    space.run("delete", DATA, "--dry-run")
    assert len(space.status("instance/node")["disks"]) == 2
    space.run("delete", DATA, "--timeout=60s")
    assert not path.exists() and space.status("instance/node")["disks"] == ["node-boot"]


def test_stored_deletion_of_an_instances_disk_is_cancelled(own_host, tmp_path):
    with own_host() as space:
        launch(space)
    with editing_stored(tmp_path, f"VirtualDisk/{space.name}/node-boot") as stored:
        stored["metadata"]["deletionTimestamp"] = "2020-01-01T00:00:00Z"
    with own_host():
        until(lambda: "DeletionCancelled" in space.event_reasons())
        space.run("delete", "instance/node", "--cascade=orphan")
        assert not is_marked_for_deletion(space, "vd/node-boot")
