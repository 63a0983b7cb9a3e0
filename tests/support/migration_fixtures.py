"""A pytest plugin. One pair of hosts and one guest serve a run of tests, or until one fails."""

import itertools

import pytest

from support import objects
from support.migrations import Node, remains, wait_until_settled
from support.pair import two_hosts
from support.peer_proxy import intercepted
from support.stage import Stage

numbers = itertools.count()
stage = Stage("pair")
stage.pair = stage.node = None


def pytest_configure(config):
    config.pluginmanager.register(stage)


def set_up_pair():
    stage.keep("pair", stage.enter_context(two_hosts()))
    stage.pair.introduce()
    for host in stage.pair.hosts:
        shared = objects.storage_class("shared", folder="shared", shared="true")
        host.dvpnode("apply", documents=[shared])


@pytest.fixture
def pair():
    """Two hosts that know each other. Their settings are put back afterwards."""
    if stage.is_spoilt:
        stage.close()
    if not stage.pair:
        set_up_pair()
    hosts = stage.pair.hosts
    starts = [len(host.log()) for host in hosts]
    yield stage.pair
    try:
        for host, start in zip(hosts, starts):
            print(f"The agent of {host.name}:\n{host.log()[start:]}")
        assert [host.trouble() for host in hosts] == [[], []]
        if not stage.is_spoilt:
            stage.pair.configure()
    finally:
        if stage.is_spoilt or not stage.is_needed_next:
            stage.close()


@pytest.fixture
def node(pair):
    """A guest on local disks. A test leaves it running and at rest, on either host."""
    if not stage.node:
        stage.keep("node", Node(*(host.space("lasting") for host in pair.hosts)))
        stage.callback(stage.node.guest.close)
    return stage.node


@pytest.fixture
def spaces(pair):
    """A new namespace on each host: first on one that has no machine, then on the other."""
    first = stage.node.there.host if stage.node else pair.alpha
    name = f"move-{next(numbers)}"
    both = first.space(name), pair.other(first).space(name)
    yield both
    if not stage.is_spoilt:
        wait_until_settled(*pair.hosts)
        for space in both:
            space.clear()
        assert [remains(space) for space in both] == [[], []]
        assert pair.shared_files() == []


@pytest.fixture
def here(spaces):
    return spaces[0]


@pytest.fixture
def there(spaces):
    return spaces[1]


@pytest.fixture
def proxy(here, there):
    with intercepted(here.host, there.host) as between:
        yield between
        if not stage.is_spoilt:
            wait_until_settled(here.host, there.host)
