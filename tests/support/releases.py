"""The released programs that the upgrade tests start from, and what an upgrade has to keep."""

import os
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest

from support.command import REPO, run

COMMITS = re.findall(r"^([0-9a-f]{7})[0-9a-f]+$", (REPO / "tests/releases").read_text(), re.M)

# What may differ after an upgrade, as patterns for "Kind path". A migration of a stored field
# gets an entry here, and a test of the field that replaces it.
MAY_CHANGE = [
    r"\w+ metadata\.(resourceVersion|managedFields\b.*)",
    # Text for people may be reworded.
    r"\w+ status\.(summary\.(message|tip)|conditions\[\w+\]\.message)",
]


@pytest.fixture(scope="module", params=COMMITS)
def release(request):
    """The path of a released dvpnode."""
    programs = run(REPO / "scripts/releases").stdout.split()
    return Path(programs[COMMITS.index(request.param)])


def current():
    """Today's dvpnode, outside a `using` block."""
    return Path(shutil.which("dvpnode"))


def using(program):
    """Until the block ends, `dvpnode` is that program: as a command, and for new agents."""
    return mock.patch.dict(os.environ, PATH=f"{program.parent}:{os.environ['PATH']}")


def served_kinds(call):
    """The path of each kind's list, from the agent's own discovery."""
    groups = [each["preferredVersion"] for each in call("GET", "/apis").body["groups"]]
    return {
        resource["kind"]: f"{prefix}/{resource['name']}"
        for prefix in ["/api/v1", *(f"/apis/{each['groupVersion']}" for each in groups)]
        for resource in call("GET", prefix).body["resources"]
        if "list" in resource["verbs"]
    }


def list_objects(call, kinds):
    """By (kind, namespace, name). `kinds` is as served_kinds returns it."""
    return {
        (kind, each["metadata"].get("namespace", ""), each["metadata"]["name"]): each
        for kind, path in kinds.items()
        for each in call("GET", path).body["items"]
    }


def fields(value, path=""):
    """Each scalar with its path. A condition goes by its type, since their order means nothing."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from fields(each, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        is_conditions = path.endswith(".conditions")
        if not is_conditions:
            yield f"{path}.length", len(value)
        for index, each in enumerate(value):
            yield from fields(each, f"{path}[{each['type'] if is_conditions else index}]")
    else:
        yield path, value


def changes(before, after):
    """The objects that an upgrade has lost, changed or made. A new field is no change."""
    found = [f"{key} is new" for key in after.keys() - before.keys()]
    for key, old in before.items():
        if key not in after:
            found.append(f"{key} is gone")
            continue
        new = dict(fields(after[key]))
        found += [
            f"{key} {path} was {value!r} and is {new.get(path)!r}"
            for path, value in fields(old)
            if new.get(path) != value
            and not any(re.fullmatch(pattern, f"{key[0]} {path}") for pattern in MAY_CHANGE)
        ]
    return found
