"""Groups that span hosts, and VMs that migrate between them."""

import signal
from collections import Counter

import pytest

from support import groups, objects
from support.command import until
from support.migrations import MigrationOperation, wait_until_settled
from support.peer_proxy import intercepted

pytest_plugins = ["support.fleet_fixtures"]
pytestmark = pytest.mark.slow


def wait_until_complete(fleet, **counts):
    def is_complete():
        group = fleet.plane.find("group/pool")
        status = group.get("status", {})
        return (
            status.get("observedGeneration") == group["metadata"]["generation"]
            and groups.holds(group, "Complete")
            and counts.items() <= status.items()
        )

    until(is_complete, timeout=300, interval=0.2)


def drain(fleet, name, **options):
    kubeconfig = fleet.node_controllers[name].kubeconfig
    return fleet.hosts[name].dvpnode("drain", "--kubeconfig", kubeconfig, **options)


def uncordon(fleet, name):
    fleet.hosts[name].dvpnode("uncordon")
    until(lambda: fleet.takes_pods(name))


def test_group_spreads_evenly_and_an_outage_loses_or_duplicates_no_guest(fleet):
    fleet.apply(objects.instance_class("pool"), groups.manifest("pool", "pool", 4))
    until(fleet.copies, interval=0.01)
    fleet.plane.stop("kube-apiserver")
    fleet.stop_node_controllers(signal.SIGKILL)
    early = fleet.copies()
    for controller in fleet.node_controllers.values():
        controller.start()
    fleet.plane.start_api()

    fleet.plane.kubectl("wait", "--for=condition=Ready", "--timeout=300s", "dvpinstancegroup/pool")
    fleet.wait_until_agreed()
    guests = fleet.guests()
    assert sorted(guests) == [f"pool-{index}" for index in range(4)]
    assert Counter(host for host, _ in guests.values()) == {"alpha": 2, "beta": 2}
    assert set(early) <= set(fleet.copies())
    assert len({fleet.status(name)["ipAddress"] for name in guests}) == 4

    fleet.plane.kubectl("scale", "dvpinstancegroup/pool", "--replicas=3")
    wait_until_complete(fleet, replicas=3)
    fleet.wait_until_agreed()
    assert fleet.guests().items() < guests.items()

    # The leader changes in the middle of a rollout.
    fleet.plane.patch("group/pool", {"spec": {"replicas": 2}})
    wait_until_complete(fleet, replicas=2)
    guests, leader = fleet.guests(), fleet.leader()
    fleet.plane.patch("class/pool", {"spec": {"virtualMachine": {"memory": {"size": "144Mi"}}}})
    until(lambda: fleet.guests() != guests)
    fleet.node_controllers[leader].stop()
    until(lambda: fleet.leader() == fleet.other(leader))
    fleet.node_controllers[leader].start()

    def is_rolled_out():
        now = fleet.guests()
        assert now, "both were down at once"
        return len(now) == 2 and not now.items() & guests.items()

    until(is_rolled_out, timeout=300)
    wait_until_complete(fleet, readyReplicas=2, updatedReplicas=2)
    fleet.plane.kubectl("delete", "dvpinstancegroup/pool", "--cascade=foreground")
    assert (fleet.placements(), fleet.guests()) == ({}, {})


def test_group_applies_class_edits_in_place_or_by_replacing_instances(fleet):
    def sizes():
        disks = [disk for host in fleet.pair.hosts for disk in host.space().get("vd")["items"]]
        return {disk["metadata"]["name"]: disk["status"].get("capacity") for disk in disks}

    fleet.apply(objects.instance_class("pool", **groups.OFF), groups.manifest("pool", "pool", 2))
    wait_until_complete(fleet, replicas=2)
    fleet.plane.patch("class/pool", {"spec": {"rootDisk": {"size": "80Mi"}}})
    until(lambda: sizes() == {"pool-0-boot": "80Mi", "pool-1-boot": "80Mi"})
    wait_until_complete(fleet, updatedReplicas=2)

    fleet.apply(groups.manifest("pool", "pool", 2, "Recreate"))
    fleet.plane.patch("class/pool", {"spec": {"rootDisk": {"size": "96Mi"}}})
    until(lambda: sizes() == {"pool-2-boot": "96Mi", "pool-3-boot": "96Mi"})
    wait_until_complete(fleet, replicas=2, updatedReplicas=2)
    reasons = {event["reason"] for event in fleet.plane.items("event").values()}
    assert {"Created", "Updated", "Replaced"} <= reasons


def test_a_repair_waits_for_approval_and_the_drain_hook(fleet):
    def annotations():
        return fleet.plane.find("instance/pool-0")["metadata"]["annotations"]

    def annotate(words):
        fleet.plane.kubectl("annotate", "dvpinstance/pool-0", words)

    rules = {"approvalMode": "Manual", "drain": {"timeoutSeconds": 900}}
    group = groups.manifest("pool", "pool", disruptions=rules)
    fleet.apply(objects.instance_class("pool"), group)
    wait_until_complete(fleet, readyReplicas=1)
    guests = fleet.guests()
    fleet.plane.patch("group/pool", {"spec": {"repair": {"unreadySeconds": 1}}})
    annotate(f"{groups.UNHEALTHY}=kubelet")
    until(lambda: "WaitingForApproval" in str(fleet.plane.find("group/pool")["status"]))
    assert groups.DRAIN_REQUESTED not in annotations()
    annotate(f"{groups.APPROVED}=true")
    until(lambda: groups.DRAIN_REQUESTED in annotations())
    assert fleet.guests() == guests

    annotate(f"{groups.DRAINED}=true")
    until(lambda: fleet.guests() not in ({}, guests))
    annotate(f"{groups.UNHEALTHY}-")
    wait_until_complete(fleet, readyReplicas=1)
    until(lambda: not {groups.APPROVED, groups.DRAINED} & annotations().keys())


def test_instance_deleted_during_switchover_is_removed_from_both_hosts(fleet):
    source = fleet.hosts[fleet.launch()["host"]]
    target = fleet.pair.other(source)
    with intercepted(source, target) as proxy:
        commit = proxy.hold("commit", "after")
        MigrationOperation(source.space())
        commit.wait()
        fleet.plane.kubectl("delete", "dvpinstance/node", "--wait=false")
        commit.release()
        wait_until_settled(source, target)
    until(lambda: not fleet.placements())
    assert (fleet.copies(), source.files(), target.files()) == ([], [], [])


def test_cluster_instance_follows_a_live_migration_and_a_drain(fleet):
    fleet.apply(objects.instance_class("pool"), groups.manifest("pool", "pool"))
    until(fleet.placements)
    status = fleet.wait("pool-0", "Ready")
    source, target = status["host"], fleet.other(status["host"])
    restart = {"metadata": {"annotations": {"dvpnode.io/restart": "1"}}}
    fleet.plane.patch("instance/pool-0", restart)
    until(lambda: (now := fleet.status("pool-0")).get("restart") and "updating" not in now)
    started = fleet.hosts[source].space().status("vm/pool-0")["run"]["startedAt"]

    # The source's node controller misses the migration.
    fleet.node_controllers[source].stop()
    MigrationOperation(fleet.hosts[source].space(), "pool-0").complete()
    until(lambda: fleet.placements() == {"pool-0": target})
    fleet.start_node_controllers()
    wait_until_settled(*fleet.pair.hosts)
    fleet.wait_until_agreed()
    wait_until_complete(fleet, readyReplicas=1)

    assert f"pool-0 moved to {source}" in drain(fleet, target).stdout
    until(lambda: fleet.placements() == {"pool-0": source})
    fleet.wait_until_agreed()
    wait_until_complete(fleet, readyReplicas=1)
    now = fleet.status("pool-0")
    assert (now["placement"], now["ipAddress"]) == (status["placement"], status["ipAddress"])
    assert fleet.hosts[source].space().status("vm/pool-0")["run"]["startedAt"] == started
    uncordon(fleet, target)


def test_drain_respects_constraints_that_only_the_scheduler_knows(fleet):
    source = fleet.launch()["host"]
    target = fleet.other(source)
    fleet.plane.kubectl("taint", "node", target, "repairs:NoSchedule")
    assert "had untolerated taint" in drain(fleet, source, status=1).stdout
    fleet.wait_until_agreed()
    assert fleet.placements() == {"node": source}

    fleet.plane.kubectl("taint", "node", target, "repairs-")
    # The target's node controller misses the drain.
    fleet.node_controllers[target].stop()
    fleet.hosts[source].dvpnode("drain")
    until(lambda: fleet.placements() == {"node": target})
    fleet.node_controllers[target].start()
    fleet.wait("node", "Stopped")
    fleet.wait_until_agreed()
    uncordon(fleet, source)
