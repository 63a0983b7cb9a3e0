"""Runs each of the C unit tests as a test of its own."""

import pytest

from support.command import BUILD, run

PROGRAM = BUILD / "tests/unit-tests"


@pytest.mark.parametrize(
    "path", [line for line in run(PROGRAM, "-l").stdout.splitlines() if line.startswith("/")]
)
def test_unit(path):
    output = run(PROGRAM, "-p", path).stdout
    if "# SKIP" in output:
        pytest.skip(output.partition("# SKIP")[2].splitlines()[0])
    assert f"ok 1 {path}" in output
