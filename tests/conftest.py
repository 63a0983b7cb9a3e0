import os

import pytest

pytest.register_assert_rewrite("support")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("DVPNODE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped here: {report.longrepr}"
