import os

import pytest

pytest.register_assert_rewrite("support")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    # The conformance data is not part of the project, so a clone has to pass without it.
    excused = report.skipped and "DVPNODE_CONFORMANCE_DIR" in str(report.longrepr)
    if report.skipped and not excused and os.environ.get("DVPNODE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped here: {report.longrepr}"
