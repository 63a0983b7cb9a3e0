"""Validation of the fields of a DVPInstanceClass."""

import json
import re

import pytest

from support import objects
from support.command import dvpnode
from support.published import published_manifests

VM = "spec.virtualMachine"


def invalid_fields(result):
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
        (f"{VM}.cpu.cores", 0, "the minimum is 1"),
        (f"{VM}.cpu.cores", 1.5, "whole number"),
        (f"{VM}.cpu.cores", 10**30, "too large"),
        (f"{VM}.cpu.cores", "010", "octal"),
        (f"{VM}.cpu.cores", None, "is required"),
        *[
            (f"{VM}.cpu.coreFraction", fraction, "1% to 100%")
            for fraction in ("0%", "101%", 50, "5%\n", "auto")
        ],
        (f"{VM}.memory.size", "4GB", "4G or 4Gi"),
        (f"{VM}.memory.size", "512m", "512Mi"),
        (f"{VM}.memory.size", 2048, "2048Mi"),
        (f"{VM}.memory", None, "is required"),
        (f"{VM}.bootloader", "UEFI", "BIOS, EFI, EFIWithSecureBoot"),
        (f"{VM}.bootloder", "EFI", "did you mean bootloader"),
        (f"{VM}.runPolicy", "Always", "AlwaysOnUnlessStoppedManually"),
        (f"{VM}.liveMigrationPolicy", "Safe", "PreferForced"),
        (f"{VM}.virtualMachineClassName", None, "is required"),
        (f"{VM}.gpus", [{"gpuClassName": "a"}] * 17, "the maximum is 16"),
        (f"{VM}.additionalLabels.a", "b c", "label"),
        (f"{VM}.additionalAnnotations.a b", "c", "key"),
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
def test_invalid_field_is_named_with_the_cause(path, value, cause):
    result = dvpnode("validate", documents=[class_with(path, value)], status=1)
    assert re.fullmatch(rf"<stdin>:\d+: {re.escape(path)}: .*{cause}.*\n", result.stderr)


def test_every_error_of_every_file_is_reported_with_its_line(tmp_path):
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
    stderr = dvpnode("validate", documents=[document]).stderr
    assert re.search(f"warning: .*{warning}", stderr) if warning else stderr == ""


def test_published_manifests_get_the_expected_result():
    for path, row in published_manifests():
        result = dvpnode("validate", "-f", path, status=0 if row["valid"] == "yes" else 1)
        assert invalid_fields(result) == set(row["faulty_fields"].split()) - {"-"}, row["file"]


@pytest.mark.parametrize(
    "url, words",
    [
        ("ftp://example.org/a.img?SECRET", "begins with http://"),
        ("https://me:SECRET@example.org/a.img", "contains credentials"),
        ("https://example.org/my images/a.img?SECRET", "%20"),
    ],
)
def test_invalid_url_is_refused_and_not_printed(url, words):
    manifest = json.dumps(objects.image("os", url))
    result = dvpnode("validate", "-f", "-", input=manifest, status=1)
    assert words in result.stderr and "SECRET" not in result.stdout + result.stderr


@pytest.mark.parametrize("excess_bytes", [0, 1])
def test_secret_may_hold_exactly_one_mebibyte(excess_bytes):
    # Each of these values is padded in base64, which must not count.
    values = {f"key{index}": "a" * (1 << 18) for index in range(4)}
    values["key0"] += "a" * excess_bytes
    manifest = json.dumps(objects.secret("large", **values))
    result = dvpnode("validate", "-f", "-", input=manifest, status=excess_bytes)
    assert ("larger than 1 MiB" in result.stderr) == bool(excess_bytes)
