"""What is costly to set up, and so serves a run of tests, or until one fails."""

import contextlib

import pytest


class Stage(contextlib.ExitStack):
    """A pytest plugin that follows the tests with one fixture."""

    def __init__(self, fixture):
        super().__init__()
        self.fixture = fixture
        self.is_spoilt = self.is_needed_next = False

    def keep(self, name, value):
        """Sets an attribute until the stage is closed."""
        setattr(self, name, value)
        self.callback(setattr, self, name, None)

    def close(self):
        self.is_spoilt = False
        super().close()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item):
        if (yield).get_result().failed and self.fixture in item.fixturenames:
            self.is_spoilt = bool(getattr(self, self.fixture))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, nextitem):
        self.is_needed_next = bool(nextitem) and self.fixture in nextitem.fixturenames
