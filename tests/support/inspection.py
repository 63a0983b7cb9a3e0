"""Reading the reports of `dvpnode inspect`."""

import json

from support.command import run


def inspect(*words, wrapper=(), **options):
    return json.loads(run(*wrapper, "dvpnode", "inspect", *words, "-o", "json", **options).stdout)


def cause_of(space, label):
    return inspect(label, "-n", space.name)["cause"]


def checks(*words, wrapper=()):
    """Returns the checks by name. Asserts that the exit status agrees with their results."""
    result = run(*wrapper, "dvpnode", "inspect", *words, "-o", "json", status=None)
    found = {check["name"]: check for check in json.loads(result.stdout)["checks"]}
    failed = [check for check in found.values() if check["status"] == "failed"]
    assert result.returncode == bool(failed) and all(check["fix"] for check in failed)
    return found
