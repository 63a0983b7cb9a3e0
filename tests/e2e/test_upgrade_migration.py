"""Two peers that a released dvpnode has paired are upgraded, one after the other."""

import contextlib

import pytest

from support.command import until
from support.disk_data import noise, read_data, start_with_data
from support.migrations import MigrationOperation, Node, remains, steps, uids, wait_until_settled
from support.pair import two_hosts
from support.peer_proxy import intercepted
from support.releases import current, using

pytest_plugins = ["support.releases"]
pytestmark = [pytest.mark.slow, pytest.mark.upgrade]


@pytest.fixture
def released_pair(release):
    """Under the name `pair`, this would keep the shared pair and its bridges from being removed."""
    with contextlib.ExitStack() as stack:
        with using(release):
            hosts = stack.enter_context(two_hosts())
            hosts.introduce()
        yield hosts


def test_guest_is_drained_to_an_upgraded_peer_and_comes_back(release, released_pair):
    with using(release):
        node = Node(*(host.space("upgrade") for host in released_pair.hosts))
    with contextlib.closing(node.guest):
        before = uids(node.here)
        node.guest.write()
        released_pair.beta.install(current())
        with using(release):
            released_pair.alpha.dvpnode("drain")
        node.swap_hosts()
        node.check_stayed()

        released_pair.alpha.install(current())
        node.guest.write()
        with using(release):
            released_pair.alpha.dvpnode("uncordon")
            node.here.run("migrate", "node")
        node.swap_hosts()
        node.check_stayed()
        assert uids(node.here) == before


@pytest.mark.parametrize("moment", ["before", "after"])
def test_migration_interrupted_at_its_commit_ends_on_one_host(release, released_pair, moment):
    here, there = (host.space("upgrade") for host in released_pair.hosts)
    data = noise(2)
    with using(release):
        start_with_data(here, data)
    before = uids(here)
    with intercepted(released_pair.alpha, released_pair.beta) as proxy:
        gate = proxy.hold("commit", moment)
        operation = MigrationOperation(here)
        gate.wait()
        proxy.drops_requests = True
        gate.drop()
        here.wait_state("vm/node", "OwnerUnknown")
        for host in released_pair.hosts:
            host.install(current())
        assert steps(released_pair.alpha) == ["HandingOver"]
        assert released_pair.alpha.virsh("domstate", here.domain()) == "paused"

        proxy.drops_requests = False
        wait_until_settled(*released_pair.hosts)
    assert operation.end()["phase"] == ("Completed" if moment == "after" else "Failed")
    owner, other = (there, here) if moment == "after" else (here, there)
    until(lambda: owner.status("vm/node")["phase"] == "Running")
    assert "lastStop" not in owner.status("vm/node")
    assert remains(other) == [] and uids(owner) == before
    assert read_data(owner, "vd/node", len(data)) == data
