"""Shares an expensive setup between consecutive tests, until one of them fails."""

import contextlib

import pytest


class Stage(contextlib.ExitStack):
    """A pytest plugin that notes whether a test with `fixture` has failed or comes next."""

    def __init__(self, fixture):
        super().__init__()
        self.fixture = fixture
        self.has_failed = self.is_needed_next = False

    def keep(self, name, value):
        """Sets an attribute until the stage is closed."""
        setattr(self, name, value)
        self.callback(setattr, self, name, None)

    def close(self):
        self.has_failed = False
        super().close()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item):
        if (yield).get_result().failed and self.fixture in item.fixturenames:
            self.has_failed = bool(getattr(self, self.fixture))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, nextitem):
        self.is_needed_next = bool(nextitem) and self.fixture in nextitem.fixturenames
