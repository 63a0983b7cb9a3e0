"""Running programs, and waiting for what they do."""

import os
import subprocess
import time
from pathlib import Path

import yaml

REPO = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DVPNODE_BUILD_DIR", REPO / "build"))


def run(*words, status=0, timeout=400, **options):
    """`status` None takes success and failure, but still no crash."""
    result = subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        timeout=timeout,
        **{"text": True, **options},
    )
    assert result.returncode in (
        (0, 1) if status is None else (status,)
    ), f"{words}\n{result.stdout}\n{result.stderr}"
    return result


def dvpnode(*words, documents=None, **options):
    """`documents` are objects to pass as `-f -`."""
    if documents is not None:
        words += ("-f", "-")
        options["input"] = yaml.safe_dump_all(documents, sort_keys=False)
    return run("dvpnode", *words, **options)


def virsh(*words, **options):
    return run("virsh", "--quiet", *words, **options).stdout.strip()


def until(condition, timeout=90, interval=0.05):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(interval)
    return value
