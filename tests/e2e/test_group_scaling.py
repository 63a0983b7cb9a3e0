"""The scale subresource of a group. No guest has to boot in these tests."""

import pytest

from support.api import MERGE_PATCH
from support.command import until
from support.groups import GROUP, OFF, Group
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
