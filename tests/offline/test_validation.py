"""The fields of a DVPInstanceClass."""

import json
import re

import pytest

from support import objects
from support.command import dvpnode
from support.published import published_manifests

MACHINE = "spec.virtualMachine"


def faulty_fields(result):
    return set(re.findall(r"^.*?:\d+: (?!warning)(\S+): ", result.stderr, re.M))


def class_with(path, value):
    document = parent = objects.instance_class("a")
    *parents, last = path.split(".")
    for key in parents:
        parent = parent.setdefault(key, {})
    parent[last] = value
    return document


@pytest.mark.parametrize(
    "path, value, cause",
    [
        (f"{MACHINE}.cpu.cores", 0, "the least is 1"),
        (f"{MACHINE}.cpu.cores", 1.5, "whole number"),
        (f"{MACHINE}.cpu.cores", 10**30, "too large"),
        (f"{MACHINE}.cpu.cores", "010", "octal"),
        (f"{MACHINE}.cpu.cores", None, "is required"),
        *[
            (f"{MACHINE}.cpu.coreFraction", fraction, "1% to 100%")
            for fraction in ("0%", "101%", 50, "5%\n", "auto")
        ],
        (f"{MACHINE}.memory.size", "4GB", "4G or 4Gi"),
        (f"{MACHINE}.memory.size", "512m", "512Mi"),
        (f"{MACHINE}.memory.size", 2048, "2048Mi"),
        (f"{MACHINE}.memory", None, "is required"),
        (f"{MACHINE}.bootloader", "UEFI", "BIOS, EFI, EFIWithSecureBoot"),
        (f"{MACHINE}.bootloder", "EFI", "did you mean bootloader"),
        (f"{MACHINE}.runPolicy", "Always", "AlwaysOnUnlessStoppedManually"),
        (f"{MACHINE}.liveMigrationPolicy", "Safe", "PreferForced"),
        (f"{MACHINE}.virtualMachineClassName", None, "is required"),
        (f"{MACHINE}.gpus", [{"gpuClassName": "a"}] * 17, "the most is 16"),
        (f"{MACHINE}.additionalLabels.a", "b c", "label"),
        (f"{MACHINE}.additionalAnnotations.a b", "c", "key"),
        ("spec.rootDisk.size", "0", "zero"),
        ("spec.rootDisk.size", "-1Gi", "zero"),
        ("spec.rootDisk.size", "8Ei", "large"),
        ("spec.rootDisk.image.kind", "Image", "ClusterVirtualImage, VirtualImage, VirtualDisk"),
        ("spec.rootDisk.image.name", None, "is required"),
        ("spec.etcdDisk.size", None, "is required"),
        ("spec.additionalDisks", {"size": "1Gi"}, "must be a list"),
        ("metadata.name", "Worker_1", "lower"),
        ("apiVersion", "deckhouse.io/v1", "write deckhouse.io/v1alpha1"),
        ("kind", "DVPInstanceClas", "did you mean DVPInstanceClass"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_fault_is_named_with_its_cause(path, value, cause):
    result = dvpnode("validate", documents=[class_with(path, value)], status=1)
    assert re.fullmatch(rf"<stdin>:\d+: {re.escape(path)}: .*{cause}.*\n", result.stderr)


def test_every_fault_of_every_file_is_reported_on_its_line(tmp_path):
    (tmp_path / "a.yaml").write_text(
        """\
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata: {name: a}
spec:
  virtualMachine:
    cpu: {cores: 0}
    memory: {size: 1Gi}
  additionalDisks:
    - size: 1Gi
    - size: 1GB
"""
    )
    (tmp_path / "b.yaml").write_text("\n\na: [")
    result = dvpnode("validate", "-f", ".", cwd=tmp_path, status=1)
    assert sorted(re.findall(r"^\./(\S+ \S+)", result.stderr, re.M)) == [
        "a.yaml:10: spec.additionalDisks[1].size:",
        "a.yaml:4: spec.rootDisk:",
        "a.yaml:5: spec.virtualMachine.virtualMachineClassName:",
        "a.yaml:6: spec.virtualMachine.cpu.cores:",
        "b.yaml:4: not",
    ]


@pytest.mark.parametrize(
    "document, warning",
    [
        (objects.instance_class("a", cores=17), "DVP wants a multiple"),
        (objects.instance_class("a", cores=249), "more than 248"),
        (objects.instance_class("a", gpus=[{}]), "name a GPUClass"),
        (objects.instance("a", "b", cloudInit={"userData": "I2Nsb3VkLWNvbmZpZwo="}), "base64"),
        (objects.instance("a", "b", cloudInit={"userData": "packages: [git]"}), "#cloud-config"),
        (objects.instance("a", "b", cloudInit={"userData": "#cloud-config\r\n"}), None),
    ],
)
def test_valid_object_may_get_a_warning(document, warning):
    said = dvpnode("validate", documents=[document]).stderr
    assert re.search(f"warning: .*{warning}", said) if warning else said == ""


def test_verdicts_on_published_manifests():
    for path, row in published_manifests():
        result = dvpnode("validate", "-f", path, status=0 if row["valid"] == "yes" else 1)
        assert faulty_fields(result) == set(row["faulty_fields"].split()) - {"-"}, row["file"]


@pytest.mark.parametrize(
    "url, words",
    [
        ("ftp://example.org/a.img?SECRET", "begins with http://"),
        ("https://me:SECRET@example.org/a.img", "holds credentials"),
        ("https://example.org/my images/a.img?SECRET", "%20"),
    ],
)
def test_wrong_url_is_refused_and_not_repeated(url, words):
    manifest = json.dumps(objects.image("os", url))
    said = dvpnode("validate", "-f", "-", input=manifest, status=1)
    assert words in said.stderr and "SECRET" not in said.stdout + said.stderr
