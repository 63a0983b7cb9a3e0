"""Deletion propagation policies and their finalizers, which follow Kubernetes."""

import pytest

from support import objects
from support.api import is_idle
from support.command import until
from support.groups import OFF, PAUSED, Group

HOLD = "example.com/hold"


def reference_to(owner, blocks=True):
    metadata = owner["metadata"]
    names = {"name": metadata["name"], "uid": metadata["uid"], "blockOwnerDeletion": blocks}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **names}


def add_secret(space, name, *references, **metadata):
    secret = objects.with_metadata(objects.secret(name), ownerReferences=references, **metadata)
    return space.call("POST", "secret", secret).body


def metadata_when_idle(space, label):
    until(is_idle)
    return space.get(label)["metadata"]


def set_finalizers(space, label, *finalizers):
    space.patch(label, {"metadata": {"finalizers": finalizers}})


def launch_stopped(space):
    space.launch(wait=None, **OFF)
    until(lambda: space.phases() == {"node": "Stopped"})


def test_foreground_deletion_waits_for_blocking_dependents(space):
    top = add_secret(space, "top")
    middle = add_secret(space, "middle", reference_to(top))
    add_secret(space, "bottom", reference_to(middle), finalizers=[HOLD])
    add_secret(space, "aside", reference_to(top, blocks=False), finalizers=[HOLD])
    add_secret(space, "shared", reference_to(top), reference_to(add_secret(space, "other")))

    marked = space.call("DELETE", "secret/top", {"propagationPolicy": "Foreground"}).body
    assert marked["metadata"]["finalizers"] == ["foregroundDeletion"]
    for name in "top", "middle", "bottom", "aside":
        assert "deletionTimestamp" in metadata_when_idle(space, f"secret/{name}")
    set_finalizers(space, "secret/bottom")
    until(lambda: space.names("secret") == ["aside", "other", "shared"])
    set_finalizers(space, "secret/aside")


def test_foreground_deletion_completes_when_objects_own_each_other(space):
    second = add_secret(space, "second", reference_to(add_secret(space, "first")))
    space.patch("secret/first", {"metadata": {"ownerReferences": [reference_to(second)]}})
    space.run("delete", "secret/first", "--cascade=foreground", "--timeout=20s")
    until(lambda: space.names("secret") == [])


def test_foreground_deletion_completes_when_the_owner_uses_its_dependent(space):
    space.start_blank(wait=None, runPolicy="AlwaysOff")
    until(lambda: space.status("vd/node").get("usedBy"))
    space.patch("vd/node", {"metadata": {"ownerReferences": [reference_to(space.get("vm/node"))]}})
    space.run("delete", "vm/node", "--cascade=foreground", "--timeout=20s")
    until(lambda: space.names("vd") == [])


def test_foreground_deletion_of_dependents_is_blocked_by_a_pause_but_not_by_a_finalizer(space):
    launch_stopped(space)
    set_finalizers(space, "instance/node", HOLD)
    space.run("annotate", "instance/node", f"{PAUSED}=true")
    space.run("delete", "instance/node", "--cascade=foreground", "--wait=false")
    assert "deletionTimestamp" not in metadata_when_idle(space, "vd/node-boot")

    space.run("annotate", "instance/node", f"{PAUSED}-")
    until(lambda: space.get("instance/node")["metadata"]["finalizers"] == [HOLD])
    space.run("annotate", "instance/node", "note=wake")
    until(is_idle)
    assert space.names("vd") == space.names("vm") == []
    set_finalizers(space, "instance/node")


@pytest.mark.parametrize(
    "policy, left", [(None, ["dependent"]), ("Background", []), ("Foreground", [])], ids=str
)
def test_orphan_finalizer_applies_unless_the_request_names_a_policy(space, policy, left):
    add_secret(space, "dependent", reference_to(add_secret(space, "owner", finalizers=["orphan"])))
    assert space.call("DELETE", "secret/owner", {"propagationPolicy": policy}).status == 200
    until(is_idle)
    assert space.names("secret") == left


def test_orphan_and_foreground_finalizers_are_mutually_exclusive(space):
    rejection = add_secret(space, "both", finalizers=["orphan", "foregroundDeletion"])
    assert rejection["code"] == 422


def test_orphan_finalizer_keeps_an_instances_disks_when_its_group_is_deleted(space):
    group = Group(space)
    group.apply_class(**OFF)
    group.create(2)
    until(lambda: list(space.phases().values()) == ["Stopped"] * 2)
    set_finalizers(space, "instance/pool-0", "orphan")
    space.run("delete", group.label, "--cascade=foreground", "--timeout=60s")
    assert (space.names("instance"), space.names("vd")) == ([], ["pool-0-boot"])
    assert "deletionTimestamp" not in metadata_when_idle(space, "vd/pool-0-boot")
