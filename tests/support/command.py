"""Helpers that run programs and wait for conditions."""

import os
import resource
import subprocess
import time
from pathlib import Path

import yaml

REPO = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DVPNODE_BUILD_DIR", REPO / "build"))


def run(*words, status=0, timeout=400, **options):
    """Asserts the exit status. `status=None` accepts 0 and 1, so a crash still fails."""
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


def child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def until(condition, timeout=90, interval=0.05):
    """Polls the condition and returns its first true value.

    A condition that runs a program could take much of a core from the guest under test. Polling
    therefore slows down over time, until it uses 5% of a core or happens once a second.
    """
    started = time.monotonic()
    while True:
        spent = child_cpu_seconds()
        if value := condition():
            return value
        cost, waited = child_cpu_seconds() - spent, time.monotonic() - started
        assert waited < timeout, "the condition did not come true in time"
        time.sleep(max(interval, min(20 * cost, waited / 10, 1)))
