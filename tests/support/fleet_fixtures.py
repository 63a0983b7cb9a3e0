"""A pytest plugin. Consecutive tests share one fleet, which is rebuilt after a failure."""

import pytest

from support.fleet import joined_hosts
from support.stage import Stage

stage = Stage("fleet")
stage.fleet = None


def pytest_configure(config):
    config.pluginmanager.register(stage)


@pytest.fixture
def fleet(tmp_path_factory):
    """Deleting the test's objects in the cluster must leave both hosts empty."""
    if not stage.fleet:
        stage.keep("fleet", stage.enter_context(joined_hosts(tmp_path_factory.mktemp("plane"))))
    yield stage.fleet
    is_clear = False
    try:
        if not stage.has_failed:
            stage.fleet.clear()
            is_clear = True
    finally:
        if not is_clear:
            print(stage.fleet.describe())
        if not (is_clear and stage.is_needed_next):
            stage.close()
