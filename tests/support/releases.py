"""The releases that the upgrade tests start from, and the state that an upgrade must preserve."""

import os
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest

from support.command import REPO, run

COMMITS = re.findall(r"^([0-9a-f]{7})[0-9a-f]+$", (REPO / "tests/releases").read_text(), re.M)

# Fields that an upgrade may change, as patterns for "Kind path". When a stored field is migrated,
# add it here and test the field that replaces it.
MAY_CHANGE = [
    r"\w+ metadata\.(resourceVersion|managedFields\b.*)",
    # Human-readable text may be reworded.
    r"\w+ status\.(summary\.(message|tip)|conditions\[\w+\]\.message)",
    r"DVPInstanceGroup status\.instances\[\d+\]\.message",
    r"GPUClass status\.devices\[\d+\]\.reason",
    # The description of the running domain was a sentence, and is now recorded again as fields.
    r"VirtualMachine status\.run\.(shape|liveDomain\b.*)",
]


@pytest.fixture(scope="module", params=COMMITS)
def release(request):
    """The path of a released dvpnode."""
    programs = run(REPO / "scripts/releases").stdout.split()
    return Path(programs[COMMITS.index(request.param)])


def current():
    """Returns the path of the dvpnode under test. Call this outside a `using` block."""
    return Path(shutil.which("dvpnode"))


def using(program):
    """Makes commands and newly started agents run `program` until the block ends."""
    return mock.patch.dict(os.environ, PATH=f"{program.parent}:{os.environ['PATH']}")


def served_kinds(call):
    """Returns the collection path of each kind, from the agent's discovery API."""
    groups = [each["preferredVersion"] for each in call("GET", "/apis").body["groups"]]
    return {
        resource["kind"]: f"{prefix}/{resource['name']}"
        for prefix in ["/api/v1", *(f"/apis/{each['groupVersion']}" for each in groups)]
        for resource in call("GET", prefix).body["resources"]
        if "list" in resource["verbs"]
    }


def list_objects(call, kinds):
    """Returns all objects by (kind, namespace, name). `kinds` comes from served_kinds."""
    return {
        (kind, each["metadata"].get("namespace", ""), each["metadata"]["name"]): each
        for kind, path in kinds.items()
        for each in call("GET", path).body["items"]
    }


def fields(value, path=""):
    """Yields each scalar with its path. Conditions are unordered, so they are keyed by type."""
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
    """Lists the objects that an upgrade has lost, changed or created. New fields are ignored."""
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
