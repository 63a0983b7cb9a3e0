import itertools
import os
import re
from pathlib import Path

import pytest

from support.command import REPO, run
from support.daemons import AGENT_TROUBLE
from support.space import Space, state_files

numbers = itertools.count()


@pytest.fixture(autouse=True)
def agent_log():
    """Gives what the agent has logged during the test, and fails a test that made it crash."""
    path = Path(os.environ["DVPNODE_AGENT_LOG"])
    start = path.stat().st_size

    def read():
        return path.read_bytes()[start:].decode()

    yield read
    print(read())
    assert not re.search(AGENT_TROUBLE, read(), re.M)


@pytest.fixture
def space():
    """Deleting the test's objects must leave the state folder and libvirt as they were."""
    before = state_files(), run("virsh", "list", "--all", "--name").stdout
    own = Space(f"test-{next(numbers)}")
    yield own
    own.clear()
    assert (state_files(), run("virsh", "list", "--all", "--name").stdout) == before
    assert own.names("event") == []


@pytest.fixture
def imports():
    return Path(os.environ["DVPNODE_IMPORT_DIR"])


@pytest.fixture(scope="session")
def tiny_image():
    return Path(run(REPO / "scripts/images", "tiny").stdout.strip())
