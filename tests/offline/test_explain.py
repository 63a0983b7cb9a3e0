"""DVPNODE_UPDATE_GOLDEN=1 rewrites docs/fields.md from the schemas."""

import json
import os
from statistics import mode

import pytest
import yaml

from support.command import REPO, dvpnode

REFERENCE = REPO / "docs/fields.md"
INTRODUCTION = """# Fields

<!-- Generated from api/schemas by tests/offline/test_explain.py, with DVPNODE_UPDATE_GOLDEN=1. -->

This page lists the fields of every kind, with the same descriptions as `dvpnode explain` and
`kubectl explain`. A field that is marked with `*` is required if its parent is set.
"""
SHARED_INTRODUCTION = """\
These fields are common to all kinds, except that Secret, Event, PriorityClass and GPUQuarantine
have no status. A kind's own section repeats a field only if it has a more specific description.
"""


def schema_of(*words):
    return json.loads(dvpnode("explain", *words, "-o", "json").stdout)


def type_of(schema):
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    if "additionalProperties" in schema and "properties" not in schema:
        return f"map of {type_of(schema['additionalProperties'])}"
    return schema["type"]


def rows(schema, prefix=""):
    """Yields the path and the table row of each field, at any depth."""
    for name, field in schema.get("properties", {}).items():
        entry = field.get("items", field)
        choices = ", ".join(f"`{choice}`" for choice in entry.get("enum", []) if choice)
        text = field.get("description", "").replace("*", "\\*").replace("|", "\\|")
        text = f"{text} One of {choices}." if choices else text
        mark = "*" if name in schema.get("required", []) else ""
        yield prefix + name, f"| `{prefix}{name}`{mark} | {type_of(field)} | {text.strip()} |"
        yield from rows(entry, f"{prefix}{name}{'[]' if 'items' in field else ''}.")


def table(lines):
    return "\n".join(["| Field | Type | Description |", "|---|---|---|", *lines]) + "\n"


def shared_rows(kind_rows):
    """Returns a row for each field that all kinds with a status have, in its most common form."""
    with_status = [fields for fields in kind_rows if "status.phase" in fields]
    return [
        mode(fields[path] for fields in with_status)
        for path in with_status[0]
        if all(path in fields for fields in with_status)
    ]


def render_reference():
    kinds = schema_of()["items"]
    kind_rows = {kind["kind"]: dict(rows(schema_of(kind["kind"]))) for kind in kinds}
    shared = shared_rows(kind_rows.values())
    links = ", ".join(f"[{kind['kind']}](#{kind['kind'].lower()})" for kind in kinds)
    parts = [INTRODUCTION, f"{links}\n", "## Every kind\n", SHARED_INTRODUCTION, table(shared)]
    for kind in kinds:
        stored, *others = kind["apiVersions"]
        scope = "namespaced" if kind["namespaced"] else "cluster-scoped"
        short = f" Its short name is `{kind['shortName']}`." if "shortName" in kind else ""
        lines = list(kind_rows[kind["kind"]].values())
        identity = f"The kind is {scope}, and its API version is `{stored}`.{short}"
        parts += [f"## {kind['kind']}\n", f"{kind['description']} {identity}\n"]
        parts += [table(line for line in lines if line not in shared)]
        for version in others:
            other = rows(schema_of(kind["kind"], "--api-version", version))
            parts += [f"The following fields differ in `{version}`:\n"]
            parts += [table(line for _, line in other if line not in lines)]
    return "\n".join(parts)


def test_field_reference_is_current():
    rendered = render_reference()
    if os.environ.get("DVPNODE_UPDATE_GOLDEN"):
        REFERENCE.write_text(rendered)
    assert REFERENCE.read_text() == rendered, "rewrite it with DVPNODE_UPDATE_GOLDEN=1"


def test_field_is_explained_with_its_choices_and_default():
    output = " ".join(dvpnode("explain", "class.spec.virtualMachine").stdout.split())
    assert "KIND: DVPInstanceClass VERSION: deckhouse.io/v1alpha1" in output
    assert "cpu <object> required" in output and "gpus <[]object> The GPUs" in output
    assert "The default is EFI. One of: BIOS, EFI, EFIWithSecureBoot" in output
    assert "cores <integer>" not in output
    assert "\n      cores <integer> required\n" in dvpnode("explain", "vm", "--recursive").stdout


def test_explanation_mentions_unsupported_immutable_and_ineffective_fields():
    assert "are refused: Windows, Legacy" in schema_of("vm.spec.osType")["description"]
    assert "cannot be changed" in schema_of("pc.value")["description"]
    assert "has no effect" in schema_of("sc.mountOptions")["description"]


def test_field_can_be_named_as_kubectl_or_an_error_names_it():
    size = schema_of("class.spec.additionalDisks.size")
    assert size["type"] == "string"
    assert schema_of("dvpinstanceclasses.deckhouse.io.spec.additionalDisks[0].size") == size
    as_yaml = dvpnode("explain", "class.spec.additionalDisks.size", "-o", "yaml").stdout
    assert yaml.safe_load(as_yaml) == size


@pytest.mark.parametrize(
    "line, status, advice",
    [
        ("vm.spec.cpu.corse", 1, 'VirtualMachine.spec.cpu has no field "corse"; did you mean'),
        ("vm.spec.memory.quantity", 1, "it has size"),
        ("vm.spec.memory.size.x", 1, "it has none"),
        ("pod", 2, "is not a kind"),
        ("vm spec", 2, "with dots"),
        ("vm -o wide", 2, "json or yaml"),
        ("vmclass --api-version v1", 2, "v1alpha2 or virtualization.deckhouse.io/v1alpha3"),
        ("--recursive", 2, "name a kind"),
    ],
)
def test_invalid_argument_gets_advice(line, status, advice):
    assert advice in dvpnode("explain", *line.split(), status=status).stderr
