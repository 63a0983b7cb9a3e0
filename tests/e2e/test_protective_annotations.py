"""A protective annotation takes effect or is refused. Invalid stored ones block no other write."""

from support import objects
from support.api import MERGE_PATCH
from support.command import until
from support.groups import APPROVED, OFF, PAUSED, REMOVAL, Group
from support.stored import editing_stored


def annotation_patch(**annotations):
    return {"metadata": {"annotations": annotations}}


def test_every_write_checks_annotations(space):
    space.apply(objects.secret("a"))
    wrong = objects.with_metadata(objects.secret("a"), annotations={"dvpnode.io/pasued": "true"})
    for method, label in ("POST", "secret"), ("PUT", "secret/a"), ("PATCH", "secret/a"):
        content_type = MERGE_PATCH if method == "PATCH" else "application/json"
        answer = space.call(method, label, wrong, content_type)
        assert answer.status == 422 and f"did you mean {PAUSED}?" in answer.body["message"]

    vm = objects.machine("a", "b", virtualMachineClassName=space.name)
    vm = objects.with_metadata(vm, annotations={REMOVAL: "Never"})
    error = space.apply(objects.machine_class(space.name), vm, status=1).stderr
    assert "no effect on a VirtualMachine" in error and "Nothing was applied" in error

    standalone = objects.with_metadata(objects.instance("a", "b"), annotations={REMOVAL: "Never"})
    assert "only in a group" in space.apply(standalone, flags=["--dry-run"]).stderr


def test_group_reads_booleans_in_any_case(space):
    group = Group(space)
    group.apply_class(**OFF)
    group.create(2, disruptions={"approvalMode": "Manual"})
    until(lambda: list(space.phases().values()) == ["Stopped"] * 2)
    group.annotate("pool-0", PAUSED, "TRUE")
    for name in "pool-0", "pool-1":
        group.annotate(name, APPROVED, "True")
    group.edit(replicas=0)
    group.wait_names(0)
    assert "deletionTimestamp" not in space.get("instance/pool-0")["metadata"]
    group.annotate("pool-0", PAUSED, "False")
    group.wait_names()


def test_stored_invalid_annotations_block_no_other_write(own_host, tmp_path):
    old = {"dvpnode.io/team": "a", PAUSED: "yes"}
    with own_host() as space:
        space.apply(objects.disk("blank"), objects.secret("held"))
        space.launch(image="blank", image_kind="VirtualDisk", wait=None, **OFF)
        space.wait("vd/node-boot")
    for key in f"DVPInstance/{space.name}/node", f"VirtualMachine/{space.name}/node":
        with editing_stored(tmp_path, key) as stored:
            stored["metadata"]["annotations"] = old
    with editing_stored(tmp_path, f"DVPInstanceClass//{space.name}") as stored:
        stored["spec"]["virtualMachine"]["additionalAnnotations"] = old
    with editing_stored(tmp_path, f"Secret/{space.name}/held") as stored:
        stored["metadata"]["annotations"] = {PAUSED: "True"}

    with own_host():
        space.edit_class(cpu={"cores": 2})
        until(lambda: space.get("vm/node")["spec"]["cpu"]["cores"] == 2)
        again = objects.with_metadata(objects.instance("node", space.name), annotations=old)
        assert "unknown annotation" in space.apply(again).stderr
        space.apply(objects.instance("second", space.name))
        until(lambda: "second" in space.names("vm"))
        changed = annotation_patch(**{"dvpnode.io/team": "b"})
        assert space.call("PATCH", "instance/node", changed, MERGE_PATCH).status == 422

        assert "deletionTimestamp" in space.call("DELETE", "secret/held").body["metadata"]
        space.patch("secret/held", annotation_patch(**{PAUSED: None}))
        space.run("delete", "instance/node")
