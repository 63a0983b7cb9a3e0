import contextlib
import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

from support import objects
from support.command import REPO, run
from support.daemons import AGENT_TROUBLE, private_agent, remove_network
from support.space import Space, domain_names, state_files

numbers = itertools.count()


@pytest.fixture(autouse=True)
def agent_log():
    """Yields a function that reads the agent's log for this test. Fails the test on a crash."""
    path = Path(os.environ["DVPNODE_AGENT_LOG"])
    start = path.stat().st_size

    def read():
        return path.read_bytes()[start:].decode()

    yield read
    print(read())
    assert not re.search(AGENT_TROUBLE, read(), re.M)


@pytest.fixture
def space():
    """Deleting the test's objects must leave the state directory and libvirt as they were."""
    before = state_files(), domain_names()
    own = Space(f"test-{next(numbers)}")
    yield own
    own.clear()
    assert (state_files(), domain_names()) == before
    assert own.names("event") == []


def private_host(directory, monkeypatch, network):
    own = Space(f"test-{next(numbers)}")

    @contextlib.contextmanager
    def serve(settings="", wrapper=()):
        with private_agent(directory, monkeypatch, f"[network]\n{network}\n{settings}", wrapper):
            yield own

    yield serve
    with serve():
        own.clear()


@pytest.fixture
def own_host(tmp_path, monkeypatch):
    """Yields a context manager that runs a private agent. The state persists between uses."""
    yield from private_host(tmp_path, monkeypatch, "name=own\nsubnet=10.79.0.0/24")
    remove_network("own")


@pytest.fixture
def storage_host(tmp_path, monkeypatch):
    """Like `own_host`, for a test without VMs. It has no NAT network, which takes half a second."""
    yield from private_host(tmp_path, monkeypatch, "bridge=unused")


@pytest.fixture
def imports():
    return Path(os.environ["DVPNODE_IMPORT_DIR"])


@pytest.fixture(scope="session")
def tiny_image():
    return Path(run(REPO / "scripts/images", "tiny").stdout.strip())


@pytest.fixture
def add_tiny(imports, tiny_image):
    """Returns a function that adds the image `tiny` to a private agent."""

    def add(space):
        url = f"file://{shutil.copy(tiny_image, imports)}"
        space.apply(objects.image("tiny", url, kind="ClusterVirtualImage"))

    return add


@pytest.fixture
def held_qemu_img(tmp_path):
    """Returns a wrapper that blocks an agent's `qemu-img convert`, and a function to release it."""
    script, gate = tmp_path / "bin/qemu-img", tmp_path / "gate"
    script.parent.mkdir()
    script.write_text(
        f'#!/bin/sh\nwhile [ "$1" = convert ] && [ ! -e {gate} ]; do sleep 0.05; done\n'
        f'exec {shutil.which("qemu-img")} "$@"\n'
    )
    script.chmod(0o755)
    return ("env", f"PATH={script.parent}:{os.environ['PATH']}"), gate.touch
