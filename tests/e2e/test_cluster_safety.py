"""Ordinary events in a cluster lose no disk, and start no VM twice."""

import json

import pytest

from support import groups, objects
from support.command import until
from support.daemons import after_host_reboot
from support.fleet import on

pytest_plugins = ["support.fleet_fixtures"]
pytestmark = pytest.mark.slow


def test_deleting_the_crds_leaves_vms_and_disks_on_their_hosts(fleet):
    plane = fleet.plane
    fleet.launch()
    fleet.apply(groups.manifest("pool", "node", 1, "Recreate"))
    until(lambda: "pool-0" in fleet.placements())
    fleet.wait("pool-0", "Stopped")
    copies, files = fleet.copies(), [host.files() for host in fleet.pair.hosts]

    plane.kubectl("delete", "crd", "dvpinstances.dvpnode.io", "--timeout=60s")
    assert (fleet.copies(), [host.files() for host in fleet.pair.hosts]) == (copies, files)

    plane.install("--secrets-in=default")
    fleet.apply(objects.instance("node", "node"))
    until(lambda: sorted(fleet.placements().items()) == copies)
    fleet.wait("node", "Stopped")
    assert (fleet.copies(), [host.files() for host in fleet.pair.hosts]) == (copies, files)


def test_instance_is_not_replaced_by_one_whose_disks_fit_no_host(fleet):
    plane, rollout = fleet.plane, {"maxUnavailable": 1, "maxExpansion": 0}
    fleet.apply(
        objects.instance_class("pool"),
        groups.manifest("pool", "pool", 1, "Recreate", rollout=rollout),
    )
    until(lambda: "pool-0" in fleet.placements())
    fleet.wait("pool-0", "Ready")
    guests = fleet.guests()
    plane.patch("class/pool", {"spec": {"rootDisk": {"size": "900Ti"}}})

    def message():
        return plane.find("group/pool")["status"]["summary"]["message"]

    until(lambda: "storage for its new disks" in message() or "pool-0" not in fleet.placements())
    assert "deletionTimestamp" not in plane.find("instance/pool-0")["metadata"]
    assert fleet.guests() == guests


def test_group_reports_unapplied_user_data_and_its_host_retains_an_etcd_disk(fleet):
    def pool(user_data, replicas=1):
        template = {"cloudInit": {"userData": f"#cloud-config\n# {user_data}\n"}}
        return groups.manifest("pool", "pool", replicas, template=template)

    def reports_unapplied_user_data():
        group = fleet.plane.find("group/pool")
        status = group["status"]
        is_current = status["observedGeneration"] == group["metadata"]["generation"]
        assert not (is_current and groups.holds(group, "Complete")), status
        return status["summary"]["state"] == "UserDataNotApplied"

    fleet.apply(objects.instance_class("pool", disks={"etcdDisk": {"size": "64Mi"}}), pool("old"))
    until(lambda: "pool-0" in fleet.placements())
    space = fleet.hosts[fleet.wait("pool-0", "Ready")["host"]].space()
    guests = fleet.guests()
    fleet.apply(pool("new"))
    until(reports_unapplied_user_data)
    assert fleet.guests() == guests

    fleet.apply(pool("new", replicas=0))
    until(lambda: not fleet.placements())
    [kept] = space.get("vd")["items"]
    assert "dvpnode.io/retained-until" in kept["metadata"]["annotations"]
    space.clear()


def test_fenced_host_that_boots_again_starts_only_what_was_not_replaced(fleet):
    plane, alpha, controller = fleet.plane, fleet.pair.alpha, fleet.node_controllers["alpha"]
    space = alpha.space()
    fleet.launch("kept", state="Running", **on("alpha"))
    fleet.launch("replaced", state="Running", **on("alpha"))
    controller.stop()

    # Write the status that the leader writes after a fence, to skip the Node's heartbeat timeout.
    copy = space.get("instance/replaced")["metadata"]["uid"]
    plane.patch("class/replaced", {"spec": {"virtualMachine": on("beta")}})
    placement = {"localUID": None, "fenced": [copy]}
    plane.patch("instance/replaced/status", {"status": {"host": "beta", "placement": placement}})
    until(lambda: fleet.pair.beta.qemus())

    with alpha.agent_under(*after_host_reboot(alpha.scratch), first=lambda: power_cut(alpha)):
        for name in "kept", "replaced":
            space.wait_state(f"vm/{name}", "WaitingForCluster")
        assert not alpha.qemus()
        controller.start()
        space.run("wait", "--for=condition=Running", "--timeout=30s", "vm/kept")
        until(lambda: space.phases()["replaced"] == "Stopped")
        assert {name: host for name, (host, _) in fleet.guests().items()} == {
            "kept": "alpha",
            "replaced": "beta",
        }
        space.run("delete", "instance/replaced")


def power_cut(host):
    for domain in host.qemus():
        host.virsh("destroy", domain)


def test_crds_of_a_newer_version_are_refused_and_every_copy_is_kept(fleet):
    def serve(*versions):
        patch = json.dumps({"spec": {"versions": versions}})
        fleet.plane.kubectl("patch", *definition, "--type=merge", "--patch", patch)

    definition = "crd", "dvpinstances.dvpnode.io"
    fleet.launch()
    copies, files = fleet.copies(), [host.files() for host in fleet.pair.hosts]
    printed = fleet.plane.kubectl("get", *definition, "-o", "json").stdout
    [present] = json.loads(printed)["spec"]["versions"]

    serve({**present, "served": False}, {**present, "name": "v2", "storage": False})
    for controller in fleet.node_controllers.values():
        until(lambda: "If its CRDs are from a newer dvpnode, upgrade this one" in controller.log())
    assert (fleet.copies(), [host.files() for host in fleet.pair.hosts]) == (copies, files)

    serve(present)
    until(lambda: fleet.plane.find("instance/node"))
    fleet.launch("later")
    assert set(copies) < set(fleet.copies())
