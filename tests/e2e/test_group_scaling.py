"""Which instances a group creates and deletes. No guest has to boot in these tests."""

import base64

import pytest

from support import objects
from support.api import MERGE_PATCH
from support.command import dvpnode, until
from support.daemons import restart_agent, allocatable_for
from support.groups import BLANK, GROUP, INDEX, OFF, PAUSED, REMOVAL, Group, counts, entry
from support.proxy import proxying


@pytest.fixture
def group(space):
    created = Group(space)
    created.apply_class(**OFF)
    return created


def test_kubectl_scales_up_and_down(group, space, tmp_path):
    group.create(1)
    with proxying(tmp_path / "kubeconfig") as proxy:

        def scale(*words, **options):
            return proxy.kubectl("scale", "-n", space.name, group.label, *words, **options)

        assert scale("--replicas=3").stdout == "dvpinstancegroup.dvpnode.io/pool scaled\n"
        group.wait_names(0, 1, 2)
        stderr = scale("--current-replicas=2", "--replicas=0", status=1).stderr
        assert "Expected replicas to be 2, was 3" in stderr
        # kubectl does not retry if the group's status changes between its read and its write.
        until(lambda: space.phases() == dict.fromkeys(group.names(), "Stopped"))
        group.wait_state("Ready")
        until(lambda: scale("--current-replicas=3", "--replicas=2", status=None).returncode == 0)
        group.wait_names(0, 1)
        headings = proxy.kubectl("get", "-n", space.name, "group").stdout.splitlines()[0]
    assert headings.split()[:7] == "NAME CLASS PHASE WANTED READY UP-TO-DATE WAITING".split()
    assert space.names("vd") == ["pool-0-boot", "pool-1-boot"]


def test_scale_subresource_changes_only_the_replica_count(group, space):
    label = f"{group.label}/scale"
    group.create(1, "Recreate")
    group.wait_names(0)
    spec, scale = space.get(group.label)["spec"], space.get(label)
    assert (scale["apiVersion"], scale["kind"]) == ("autoscaling/v1", "Scale")
    assert scale["spec"] == {"replicas": 1}
    assert scale["status"] == {"replicas": 1, "selector": f"{GROUP}=pool"}

    assert space.patch(label, {"spec": {"replicas": 2}})["spec"] == {"replicas": 2}
    group.wait_names(0, 1)
    stale = space.call("PUT", label, {**scale, "spec": {"replicas": 5}})
    assert (stale.status, stale.body["reason"]) == (409, "Conflict")
    negative = space.call("PATCH", label, {"spec": {"replicas": -1}}, MERGE_PATCH)
    assert negative.status == 422 and "spec.replicas" in negative.body["message"]
    assert space.patch(f"{label}?dryRun=All", {"spec": {"replicas": 7}})["spec"]["replicas"] == 7
    assert space.call("GET", "group/absent/scale").status == 404
    assert space.get(group.label)["spec"] == {**spec, "replicas": 2}

    # Kubernetes clients omit `replicas` when it is zero.
    until(lambda: space.call("PUT", label, {**space.get(label), "spec": {}}).status == 200)
    group.wait_names()
    assert space.get(group.label)["spec"] == {**spec, "replicas": 0}


def test_scaling_down_removes_the_newest_unless_a_removal_annotation_overrides_it(group, space):
    group.create(5)
    group.wait_names(0, 1, 2, 3, 4)
    until(lambda: list(space.phases().values()) == ["Stopped"] * 5)
    group.annotate("pool-1", REMOVAL, "First")
    group.annotate("pool-4", REMOVAL, "Never")
    effects = group.dry_run_effects(group.label, {"spec": {"replicas": 3}})
    assert sorted(effects) == ["pool-1", "pool-3"]
    assert all("deleted" in each["message"] for each in effects.values())

    group.edit(replicas=4)
    group.wait_names(0, 2, 3, 4)
    group.edit(replicas=3)
    group.wait_names(0, 2, 4)
    group.edit(replicas=0)
    group.wait_names(4)
    assert group.wait_state("Protected")["phase"] == "Waiting"
    group.annotate("pool-4", REMOVAL, None)
    group.wait_names()
    assert space.names("vd") == []


@pytest.mark.parametrize("policy, refill", [("InPlace", 0), ("Recreate", 3)])
def test_taken_name_is_skipped_and_a_deleted_instance_is_replaced(group, space, policy, refill):
    space.apply(objects.instance("pool-1", space.name))
    group.create(2, policy)
    group.wait_names(0, 2)
    assert "ownerReferences" not in space.get("instance/pool-1")["metadata"]
    assert space.get("instance/pool-2")["metadata"]["labels"] == {GROUP: "pool", INDEX: "2"}

    before = group.uids("instance")
    space.run("delete", "instance/pool-0", "--wait=false")
    until(lambda: before["pool-0"] not in group.uids("instance").values())
    group.wait_names(2, refill)
    assert before.items() - group.uids("instance").items() == {("pool-0", before["pool-0"])}


def test_recreate_uses_no_index_twice_even_after_the_agent_restarts(group):
    group.create(2, "Recreate")
    group.wait_names(0, 1)
    group.edit(replicas=0)
    group.wait_names()
    restart_agent()
    group.edit(replicas=1)
    group.wait_names(2)


def test_each_instance_gets_its_own_secret_and_address(group, space):
    space.apply(objects.address("pool-0"), objects.address("pool-1"))
    template = {
        "cloudInit": {"secretName": "join-{{ instance.index }}"},
        "virtualMachineIPAddressName": "{{ instance.name }}",
    }
    group.create(2, template=template)
    for index, name in enumerate(group.wait_names(0, 1)):
        spec = space.get(f"instance/{name}")["spec"]
        assert spec["cloudInit"] == {"secretName": f"join-{index}"}
        assert spec["virtualMachineIPAddressName"] == name


def test_binary_user_data_is_left_unchanged(group, space):
    encoded = base64.b64encode(b"\x1f\x8b\xff{{ instance.name }}").decode()
    group.create(1, template={"cloudInit": {"userDataBase64": encoded}})
    until(lambda: space.names("secret"))
    assert space.get("secret/cloud-init-pool-0")["data"]["userData"] == encoded


def test_status_counts_waiting_instances_and_reports_their_blockers(own_host):
    with own_host(allocatable_for(1000)) as space:
        group = Group(space)
        group.create(2)
        status = group.wait_state("ClassNotReady", f"{space.name} does not exist")
        assert status["phase"] == "Waiting" and counts(status) == (2, 0, 0, 0, 2)

        group.apply_class(image="absent")
        status = group.wait_state("InstancesWaiting", "clustervirtualimage/absent does not exist")
        group.wait_for(lambda status: counts(status) == (2, 2, 0, 2, 2))

        # The instances have never run, so even InPlace can change their image.
        group.apply_class(**BLANK)
        until(lambda: sorted(space.phases().values()) == ["Pending", "Running"])
        [pending] = [name for name, phase in space.phases().items() if phase == "Pending"]
        status = group.wait_for(lambda s: "of CPU" in entry(s, pending).get("message", ""))
        assert entry(status, pending)["state"] == "InsufficientResources"
        status = group.wait_state("InstancesWaiting", "of CPU")
        assert pending in status["summary"]["message"]
        group.wait_for(lambda status: counts(status) == (2, 2, 0, 2, 1))


def test_manual_policy_applies_a_change_only_to_new_instances(space):
    group = Group(space)
    qemus = group.start_blank(1, "Manual")
    space.edit_class(memory={"size": "160Mi"})
    group.edit(replicas=2)
    group.wait_names(0, 1)
    space.wait("instance/pool-1", "Running")
    status = group.wait_for(lambda status: entry(status, "pool-0").get("state") == "UpdateIsManual")
    assert status["updatedReplicas"] == 1
    assert [vm["spec"]["memory"]["size"] for vm in space.get("vm")["items"]] == ["128Mi", "160Mi"]
    assert space.qemu_pid("pool-0") == qemus["pool-0"]


def test_no_instance_is_created_while_the_group_is_paused_or_the_host_is_cordoned(space):
    group = Group(space)
    group.start_blank(1)
    space.patch(group.label, {"metadata": {"annotations": {PAUSED: "true"}}})
    group.edit(replicas=2)
    assert space.wait_state(group.label, "Paused")["phase"] == "Paused"
    assert group.names() == ["pool-0"]

    dvpnode("cordon")
    try:
        space.patch(group.label, {"metadata": {"annotations": None}})
        assert group.wait_state("HostCordoned")["waitingReplicas"] == 1
        assert group.names() == ["pool-0"]
    finally:
        dvpnode("uncordon")
    group.wait_names(0, 1)


def test_group_deletion_ignores_disruption_rules_but_keeps_protected_instances(space):
    group = Group(space)
    group.start_blank(2, disruptions={"approvalMode": "Manual", "drain": {}})
    group.annotate("pool-0", REMOVAL, "Never")
    path, pid = space.file("vd/pool-1-boot"), space.qemu_pid("pool-0")
    space.run("delete", group.label)
    assert space.names("instance") == space.names("vm") == ["pool-0"]
    assert space.names("vd") == ["blank", "pool-0-boot"] and not path.exists()
    assert space.qemu_pid("pool-0") == pid


def test_orphans_keep_running_and_are_not_adopted_by_a_new_group(space):
    group = Group(space)
    qemus = group.start_blank(1)
    space.run("delete", group.label, "--cascade=orphan")
    metadata = space.get("instance/pool-0")["metadata"]
    assert not metadata.get("ownerReferences") and GROUP not in metadata["labels"]

    group.create(1)
    group.wait_names(1)
    space.run("delete", group.label)
    assert space.phases() == {"pool-0": "Running"} and space.qemu_pid("pool-0") == qemus["pool-0"]
