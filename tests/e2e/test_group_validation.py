"""Invalid groups, which both `dvpnode validate` and the agent reject."""

import re

import pytest

from support import objects
from support.command import dvpnode
from support.groups import APPROVED, REMOVAL, manifest

WINDOW, TEMPLATE = "spec.disruptions.windows[0]", "spec.template.spec"


def group(name="pool", **fields):
    return manifest(name, "absent", **fields)


def with_window(**fields):
    return group(disruptions={"windows": [{"from": "22:00", "to": "04:00", **fields}]})


def with_address(address, **fields):
    return group(template={"virtualMachineIPAddressName": address}, **fields)


def with_labels(labels):
    document = group()
    document["spec"]["template"]["metadata"] = {"labels": labels}
    return document


INVALID = [
    (
        group(policy="Recreate", rollout={"maxUnavailable": 0, "maxExpansion": 0}),
        "spec.rollout.maxUnavailable",
        "so is maxExpansion",
    ),
    (group(policy="Recreate", rollout={"maxExpansion": 0}), "spec.rollout.maxUnavailable", "raise"),
    (group(rollout={"maxUnavailable": 0}), "spec.rollout.maxUnavailable", "InPlace"),
    (group(replicas=-1), "spec.replicas", "the minimum is 0"),
    (with_window(timeZone="Europe/Atlantis"), f"{WINDOW}.timeZone", "not a time zone"),
    (with_window(timeZone="UTC+3"), f"{WINDOW}.timeZone", "not a time zone"),
    (with_window(to="25:00"), f"{WINDOW}.to", "24-hour clock"),
    (with_window(to="22:00"), f"{WINDOW}.from", 'the same as "to"'),
    (with_window(**{"from": "24:00"}), f"{WINDOW}.from", "write 00:00"),
    (with_window(days=["Sat", "Sunday"]), f"{WINDOW}.days[1]", "Mon, Tue"),
    (group("a" * 53), "metadata.name", "at most 52"),
    (
        with_address("a-{{ instance.index }}", policy="Recreate"),
        f"{TEMPLATE}.virtualMachineIPAddressName",
        "Recreate",
    ),
    (with_address("a", replicas=2), f"{TEMPLATE}.virtualMachineIPAddressName", "instance.index"),
    (with_labels({"dvpnode.io/index": "7"}), "spec.template.metadata.labels", "dvpnode.io/index"),
]


@pytest.mark.parametrize("document, field, cause", INVALID, ids=[cause for *_, cause in INVALID])
def test_validation_error_names_the_field_and_cause(document, field, cause):
    stderr = dvpnode("validate", documents=[document], status=1).stderr
    assert re.fullmatch(rf"<stdin>:\d+: {re.escape(field)}: .*{cause}.*\n", stderr)


def test_agent_rejects_the_same_groups_as_validate(space):
    for document, field, cause in INVALID:
        response = space.call("POST", "group", document)
        assert response.status == 422, field
        assert field in response.body["message"] and cause in response.body["message"]
    assert space.names("group") == []


def test_groups_at_the_limits_are_valid():
    documents = [
        group("a" * 52, replicas=0),
        group("b", policy="Recreate", rollout={"maxUnavailable": 1, "maxExpansion": 0}),
        with_window(**{"from": "0:00", "to": "24:00", "timeZone": "America/Argentina/Salta"}),
        with_address("a-{{ instance.index }}", name="c", replicas=2),
    ]
    assert dvpnode("validate", documents=documents).stderr == ""


def test_setting_without_effect_gets_a_warning():
    misspelt = {"cloudInit": {"userData": "#!/bin/sh\necho {{ instance.nmae }}"}}
    document = group(template=misspelt, rollout={"maxExpansion": 2})
    stderr = dvpnode("validate", documents=[document]).stderr
    assert sorted(re.findall(r"warning: (\S+):", stderr)) == [
        "spec.rollout.maxExpansion",
        f"{TEMPLATE}.cloudInit.userData",
    ]


@pytest.mark.parametrize("key, value", [(REMOVAL, "never"), (APPROVED, "yes")])
def test_invalid_removal_or_approval_annotation_is_rejected(key, value):
    document = objects.with_metadata(objects.instance("a", "b"), annotations={key: value})
    stderr = dvpnode("validate", documents=[document], status=1).stderr
    assert f"metadata.annotations.{key}: must be" in stderr
