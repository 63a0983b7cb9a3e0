"""A pytest plugin. Consecutive tests share a host pair and a guest, until a test fails."""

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
    """Two hosts that are peers of each other. Their settings are restored afterwards."""
    if stage.has_failed:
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
        if not stage.has_failed:
            stage.pair.configure()
    finally:
        if stage.has_failed or not stage.is_needed_next:
            stage.close()


@pytest.fixture
def node(pair):
    """A guest on local disks. A test must leave it running and idle, on either host."""
    if not stage.node:
        stage.keep("node", Node(*(host.space("lasting") for host in pair.hosts)))
        stage.callback(stage.node.guest.close)
    return stage.node


@pytest.fixture
def spaces(pair):
    """A new namespace on each host. The first is on a host that has no VM."""
    first = stage.node.there.host if stage.node else pair.alpha
    name = f"move-{next(numbers)}"
    both = first.space(name), pair.other(first).space(name)
    yield both
    if not stage.has_failed:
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
    with intercepted(here.host, there.host) as peer_proxy:
        yield peer_proxy
        if not stage.has_failed:
            wait_until_settled(here.host, there.host)
