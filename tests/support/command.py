"""Running programs, and waiting for what they do."""

import os
import resource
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


def cpu_time_of_programs():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def until(condition, timeout=90, interval=0.05):
    """Returns the condition's first true value.

    A condition that runs a program would take much of a core from the guest that it waits for. It
    is asked less often as the wait goes on, until it takes a twentieth, or is asked once a second.
    """
    started = time.monotonic()
    while True:
        spent = cpu_time_of_programs()
        if value := condition():
            return value
        cost, waited = cpu_time_of_programs() - spent, time.monotonic() - started
        assert waited < timeout, "the condition did not come true in time"
        time.sleep(max(interval, min(20 * cost, waited / 10, 1)))
