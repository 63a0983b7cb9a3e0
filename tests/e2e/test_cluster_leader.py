"""A host renews its Leases only while it works, and a deposed leader changes nothing."""

import contextlib
import itertools

import pytest

from support import groups, objects
from support.api_proxy import api_proxy
from support.command import until
from support.pair import LINK

pytest_plugins = ["support.fleet_fixtures"]
pytestmark = pytest.mark.slow


@contextlib.contextmanager
def leader_behind_proxy(fleet):
    fleet.stop_node_controllers()
    with api_proxy(fleet.node_controllers["beta"], fleet.plane, f"{LINK}.1") as proxy:
        fleet.node_controllers["beta"].start()
        until(lambda: fleet.leader() == "beta")
        fleet.start_node_controllers()
        yield proxy
    fleet.start_node_controllers()


def is_leader_write(write):
    """Tells a leader's writes from those that a node controller makes for its own host."""
    path = write["path"]
    edits_instance = "/dvpinstances" in path and "/status" not in path
    return edits_instance or "/pods" in path or "/dvpinstancegroups" in path


def deletes_instance(write):
    return write["method"] == "DELETE" and "/dvpinstances/" in write["path"]


def scale(fleet, replicas):
    fleet.plane.patch("group/pool", {"spec": {"replicas": replicas}})


def test_stalled_leader_deletes_nothing_after_another_has_taken_over(fleet):
    plane, beta = fleet.plane, fleet.node_controllers["beta"]
    with leader_behind_proxy(fleet) as proxy:
        fleet.apply(
            objects.instance_class("pool", runPolicy="AlwaysOff"),
            groups.manifest("pool", "pool", 3, "Recreate"),
        )
        until(lambda: len(fleet.placements()) == 3)
        for name in fleet.placements():
            fleet.wait(name, "Stopped")
        before = {name: each["metadata"]["uid"] for name, each in plane.items("instance").items()}
        # A copy needs the group label for its etcd disk to be retained.
        for name, host in fleet.placements().items():
            copy = fleet.hosts[host].space().get(f"instance/{name}")
            assert copy["metadata"]["labels"]["dvpnode.io/group"] == "pool"

        proxy.holds = deletes_instance
        scale(fleet, 0)
        assert proxy.has_held.wait(60)
        beta.freeze()
        try:
            scale(fleet, 3)
            target = proxy.held["path"].partition("?")[0].rpartition("/")[2]
            protection = {"annotations": {"dvpnode.io/removal": "Never"}}
            plane.patch(f"instance/{target}", {"metadata": protection})
            until(lambda: fleet.leader() == "alpha")
            count, changes = len(proxy.writes), beta.log().count("another host leads")
            proxy.released.set()
            assert until(lambda: proxy.held.get("status")) == 409
        finally:
            beta.thaw()
        until(lambda: beta.log().count("another host leads") > changes)
        assert [write for write in proxy.writes[count:] if is_leader_write(write)] == []

    for write in filter(is_leader_write, proxy.writes):
        assert "timeout=" in write["path"]
        if write["method"] != "POST":
            conditions = write["body"].get("preconditions") or write["body"]["metadata"]
            assert conditions["uid"] and conditions["resourceVersion"]
    now = plane.items("instance")
    assert {name: each["metadata"]["uid"] for name, each in now.items()} == before
    assert not any("deletionTimestamp" in each["metadata"] for each in now.values())


def count_writes(proxy, path):
    return sum(write["path"].endswith(path) for write in proxy.writes)


def test_leases_are_renewed_while_a_request_hangs(fleet):
    leases = "/leases/dvpnode-leader", "/leases/beta"
    with leader_behind_proxy(fleet) as proxy:
        proxy.holds = lambda write: write["path"].endswith("/nodes/beta")
        fleet.plane.patch("node/beta", {"metadata": {"labels": {"kubernetes.io/hostname": None}}})
        assert proxy.has_held.wait(60)
        tries = count_writes(proxy, "/nodes/beta")
        # Five renewals take longer than either Lease lasts.
        wanted = {lease: count_writes(proxy, lease) + 5 for lease in leases}
        until(
            lambda: fleet.leader() != "beta"
            or all(count_writes(proxy, lease) >= wanted[lease] for lease in leases)
        )
        assert fleet.leader() == "beta"
        assert count_writes(proxy, "/nodes/beta") == tries, "the request no longer hangs"


def test_a_hung_write_ends_the_sync_of_a_group(fleet):
    with leader_behind_proxy(fleet) as proxy:
        fleet.apply(
            objects.instance_class("pool", runPolicy="AlwaysOff"),
            groups.manifest("pool", "pool", 3, "Recreate"),
        )
        until(lambda: len(fleet.placements()) == 3)
        proxy.holds = deletes_instance
        scale(fleet, 0)
        assert proxy.has_held.wait(60)

        def writes_of_the_sync():
            writes = list(itertools.dropwhile(lambda write: write is not proxy.held, proxy.writes))
            ends = ["/dvpinstancegroups/pool/status" in write["path"] for write in writes]
            return True in ends and writes[: ends.index(True)]

        assert sum(map(deletes_instance, until(writes_of_the_sync))) == 1


def test_leader_whose_main_thread_hangs_is_replaced(fleet):
    leader = until(fleet.leader)
    controller = fleet.node_controllers[leader]
    changes = controller.log().count("another host leads")
    with controller.main_thread_stopped():
        until(lambda: fleet.leader() == fleet.other(leader), interval=0.5)
    until(lambda: controller.log().count("another host leads") > changes)
    until(lambda: fleet.takes_pods(leader))


def test_node_is_unreachable_while_its_agent_is_down(fleet):
    with fleet.hosts["alpha"].down("agent"):
        until(lambda: "node.kubernetes.io/unreachable" in fleet.taints("alpha"), interval=0.5)
    until(lambda: fleet.takes_pods("alpha"))
