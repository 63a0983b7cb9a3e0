"""No failure of the cluster deletes a VM or starts one twice."""

import shutil
import signal

import pytest

from support import groups, objects
from support.command import dvpnode, until
from support.control_plane import SYSTEM
from support.fleet import on

pytest_plugins = ["support.fleet_fixtures"]
pytestmark = pytest.mark.slow


def fence(fleet, name, *flags, **options):
    return dvpnode("cluster", "fence", name, "--kubeconfig", fleet.plane.admin, *flags, **options)


def test_lost_pods_nodes_and_watches_and_an_empty_cluster_leave_the_guest_running(fleet):
    plane = fleet.plane
    host = fleet.launch(state="Ready")["host"]
    guests, local = fleet.guests(), fleet.hosts[host].space()

    plane.kubectl("delete", "pods", "--all", "-n", SYSTEM)
    fleet.wait_until_agreed()
    plane.kubectl("delete", "node", host)
    until(lambda: fleet.takes_pods(host))
    fleet.wait("node", "Ready")

    # The watches end cleanly, and the new server cannot resume them.
    for controller in fleet.node_controllers.values():
        controller.freeze()
    plane.stop("kube-apiserver", gently=True)
    plane.start_api()
    plane.patch("instance/node", {"metadata": {"labels": {"since": "outage"}}})
    for controller in fleet.node_controllers.values():
        controller.thaw()
    until(lambda: "since" in local.get("instance/node")["metadata"]["labels"])
    assert "has expired" in fleet.node_controllers[host].log()

    fleet.hosts[host].kill("agent")
    plane.stop(*plane.servers)
    shutil.rmtree(plane.directory / "etcd")
    plane.start_api()
    fleet.set_up_cluster()
    fleet.node_controllers["beta"].stop()
    fleet.start_node_controllers()
    annotations = plane.find(f"node/{host}")["metadata"]["annotations"]
    assert annotations["dvpnode.io/orphans"] == "default/node"

    # The scheduler would choose the other host.
    plane.kubectl("cordon", host)
    assert fleet.launch(state="Ready")["host"] == host
    plane.kubectl("uncordon", host)
    fleet.wait_until_agreed()
    assert fleet.guests() == guests


def test_instance_of_a_silent_host_starts_elsewhere_only_after_fencing(fleet):
    plane, alpha = fleet.plane, fleet.pair.alpha.space()
    plane.kubectl("cordon", "beta")
    group = groups.manifest(
        "pool", "pool", 1, "Recreate", repair={"unreadySeconds": 1, "intervalSeconds": 1}
    )
    fleet.launch("doomed", **on("alpha"))
    fleet.apply(objects.instance_class("pool"))
    without_repair = {**group, "spec": {**group["spec"], "repair": {"enabled": False}}}
    fleet.apply(without_repair)
    until(lambda: "pool-0" in fleet.placements())
    fleet.wait("pool-0", "Ready")
    fleet.apply(group)
    plane.kubectl("uncordon", "beta")
    guests, disk = fleet.guests(), alpha.file("vd/pool-0-boot")
    assert "only an unresponsive host" in fence(fleet, "alpha", "--yes", status=1).stderr
    assert "no dvpnode host" in fence(fleet, "alhpa", "--yes", status=1).stderr

    with fleet.pair.link_cut():
        status = fleet.wait("pool-0", "Unknown")
        assert "dvpnode cluster fence alpha" in status["summary"]["tip"]
        assert objects.condition({"status": status}, "Ready")["status"] == "Unknown"
        plane.kubectl("delete", "dvpinstance/doomed", "--wait=false")
        plane.kubectl("delete", "node", "alpha")
        plane.kubectl("delete", "pods", "--all", "-n", SYSTEM)
        fleet.wait_message("pool-0", "has no Node")
        # By the time this instance is placed, the leader has seen the deletions above.
        assert fleet.launch("later")["host"] == "beta"
        assert fleet.placements() == {"doomed": "alpha", "later": "beta", "pool-0": "alpha"}
        assert fleet.guests() == guests

        fleet.apply(without_repair)
        assert "default/pool-0" in fence(fleet, "alpha", input="", status=1).stderr
        fence(fleet, "alpha", "--yes")
        until(lambda: fleet.placements() == {"later": "beta", "pool-0": "beta"})
        fleet.wait("pool-0", "Ready")

    until(lambda: not fleet.pair.alpha.qemus(), timeout=180)
    assert "dvpnode.io/fenced" in alpha.get("instance/pool-0")["metadata"]["annotations"]
    assert disk.exists() and alpha.names("instance") == ["doomed", "pool-0"]
    assert fleet.guests()["pool-0"][0] == "beta"
    alpha.clear()
    plane.kubectl("taint", "node", "alpha", "node.kubernetes.io/out-of-service-")
    until(lambda: fleet.takes_pods("alpha"))


def disk_uids(fleet):
    disks = [
        disk["metadata"] for host in fleet.pair.hosts for disk in host.space().get("vd")["items"]
    ]
    return sorted((disk["name"], disk["uid"]) for disk in disks)


def test_group_that_the_cluster_lost_adopts_its_instances_when_reapplied(fleet):
    plane = fleet.plane
    documents = objects.instance_class("pool", **groups.OFF), groups.manifest(
        "pool", "pool", 3, "Recreate"
    )
    fleet.apply(*documents)
    until(lambda: len(disk_uids(fleet)) == 3)
    plane.kubectl("delete", "dvpinstance/pool-1")
    until(lambda: "pool-3-boot" in dict(disk_uids(fleet)))
    fleet.wait("pool-3", "Stopped")
    disks, placements = disk_uids(fleet), fleet.placements()

    fleet.stop_node_controllers()
    plane.kubectl("delete", "dvpinstancegroup/pool", "dvpinstanceclass/pool")
    for name in placements:
        plane.patch(f"instance/{name}", {"metadata": {"finalizers": None}})
    until(lambda: not fleet.placements())
    for host in fleet.pair.hosts:
        host.kill("agent")
    fleet.start_node_controllers()
    until(lambda: str(plane.items("node")).count("default/pool-") == 3)

    fleet.apply(*documents)
    until(lambda: groups.holds(plane.find("group/pool"), "Complete"))
    fleet.wait_until_agreed()
    assert (disk_uids(fleet), fleet.placements()) == (disks, placements)


def test_node_controllers_killed_at_each_placement_step_create_each_instance_once(fleet):
    steps = {
        "pod": lambda name: name in dict(fleet.pods()),
        "copy": lambda name: name in dict(fleet.copies()),
        "disk": lambda name: f"{name}-boot" in dict(disk_uids(fleet)),
    }
    fleet.apply(objects.instance_class("node", **groups.OFF))
    seen = set()
    for name, exists in steps.items():
        assert fleet.plane.call("POST", "instance", objects.instance(name, "node")).status == 201
        until(lambda: exists(name), interval=0.001)
        fleet.stop_node_controllers(signal.SIGKILL)
        seen.update(disk_uids(fleet))
        fleet.start_node_controllers()
    for name in steps:
        fleet.wait(name, "Stopped")
    fleet.wait_until_agreed()
    assert len(disk_uids(fleet)) == len(steps) and seen <= set(disk_uids(fleet))


def test_copy_that_is_deleted_on_its_host_is_not_recreated(fleet):
    local = fleet.hosts[fleet.launch()["host"]].space()
    local.run("delete", "instance/node", "--cascade=orphan")
    assert "no longer has it" in fleet.wait("node", "Missing")["summary"]["message"]
    fleet.plane.kubectl("delete", "dvpinstance/node")
    assert (fleet.copies(), local.names("vd")) == ([], ["node-boot"])
    local.clear()


def test_copy_unknown_to_its_cluster_instance_creates_nothing_and_is_deleted(fleet):
    """A node controller leaves such a copy if it dies before it stores the copy's UID."""
    alpha = fleet.pair.alpha.space()
    fleet.node_controllers["alpha"].stop(signal.SIGKILL)
    metadata = {
        "labels": {"dvpnode.io/from-cluster": "true"},
        "annotations": {"dvpnode.io/staged": "true", "dvpnode.io/paused": "true"},
    }
    alpha.apply(
        objects.instance_class("own"),
        objects.with_metadata(objects.instance("node", "own"), **metadata),
    )
    fleet.launch(**on("beta"))
    fleet.start_node_controllers()
    fleet.wait_until_agreed()
    assert (alpha.names("vm"), fleet.pair.alpha.files()) == ([], [])
    alpha.run("delete", "class/own")


def test_a_node_of_another_host_is_left_alone(fleet):
    controller, key = fleet.node_controllers["alpha"], "dvpnode.io/host-uid"
    fleet.plane.patch("node/alpha", {"metadata": {"annotations": {key: "another"}}})
    until(lambda: "belongs to another host" in controller.log())
    assert fleet.plane.find("node/alpha")["metadata"]["annotations"][key] == "another"
    fleet.plane.kubectl("delete", "node", "alpha")
    until(lambda: fleet.takes_pods("alpha"))
