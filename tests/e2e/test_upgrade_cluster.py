"""A cluster that a released dvpnode has set up is upgraded, one host at a time."""

import contextlib

import pytest

from support import groups, objects
from support.command import until
from support.control_plane import SYSTEM
from support.fleet import joined_hosts, on
from support.releases import changes, current, fields, list_objects, served_kinds, using

pytest_plugins = ["support.releases"]
pytestmark = [pytest.mark.slow, pytest.mark.upgrade]


def wait_for_group(fleet, replicas):
    def is_ready():
        group = fleet.plane.find("group/pool")
        return groups.holds(group, "Ready") and group["status"]["readyReplicas"] == replicas

    until(is_ready, timeout=300, interval=0.2)
    fleet.wait_until_agreed()


def are_cluster_instances_current(fleet):
    """Returns whether each cluster instance has every status field that its host's copy reports."""
    for name, instance in fleet.plane.items("instance").items():
        copy = fleet.hosts[instance["status"]["host"]].space().status(f"instance/{name}")
        del copy["observedGeneration"]
        if not dict(fields(copy, "status")).items() <= dict(fields(instance)).items():
            return False
    return True


def stored_objects(fleet, kinds):
    """Returns the cluster's objects and the hosts' copies."""
    until(lambda: all(host.is_idle() for host in fleet.pair.hosts))
    until(lambda: are_cluster_instances_current(fleet))
    found = {
        (each["kind"], "cluster", name): each
        for kind in ("class", "group", "instance")
        for name, each in fleet.plane.items(kind).items()
    }
    for name, pod in fleet.plane.items("pod", SYSTEM).items():
        found["Pod", "cluster", name] = {"uid": pod["metadata"]["uid"], "spec": pod["spec"]}
    for name, host in fleet.hosts.items():
        found.update({(*key, name): each for key, each in list_objects(host.call, kinds).items()})
    return found


def run_probe_instance(fleet, name):
    """Creates and deletes an instance, to show that the leader and node controller have synced."""
    fleet.launch("witness", **on(name))
    assert fleet.placements()["witness"] == name
    fleet.plane.kubectl("delete", "dvpinstance/witness", "dvpinstanceclass/witness")
    fleet.wait_until_agreed()
    until(lambda: "witness" not in fleet.hosts[name].space().names("class"))


def upgrade(fleet, name):
    fleet.node_controllers[name].stop()
    fleet.hosts[name].install(current())
    fleet.start_node_controllers()


def test_no_guest_restarts_and_every_object_is_preserved(release, tmp_path):
    with contextlib.ExitStack() as stack:
        with using(release):
            fleet = stack.enter_context(joined_hosts(tmp_path))
            stack.callback(lambda: print(fleet.describe()))
            fleet.apply(
                objects.instance_class("pool", memory="128Mi"),
                groups.manifest("pool", "pool", 2, "Recreate"),
            )
            wait_for_group(fleet, 2)
            fleet.launch("stopped")
            fleet.wait_until_agreed()
        for name, host in fleet.placements().items():
            if name != "stopped":
                fleet.hosts[host].space().wait(f"vm/{name}", "AgentReady")
        kinds = served_kinds(fleet.pair.alpha.call)
        del kinds["Event"]
        guests, before = fleet.guests(), stored_objects(fleet, kinds)
        assert {host for host, _ in guests.values()} == {"alpha", "beta"}

        def check():
            for name in fleet.hosts:
                run_probe_instance(fleet, name)
            assert fleet.guests() == guests
            assert changes(before, stored_objects(fleet, kinds)) == []

        # Check with the released leader, then with the current one, then with the current CRDs.
        leader = fleet.leader()
        for name in fleet.other(leader), leader:
            upgrade(fleet, name)
            check()
        fleet.plane.install("--secrets-in=default")
        check()

        fleet.plane.kubectl("scale", "dvpinstancegroup/pool", "--replicas=1")
        wait_for_group(fleet, 1)
        assert fleet.guests() == {"pool-0": guests["pool-0"]}
        fleet.clear()
