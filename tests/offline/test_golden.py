"""DVPNODE_UPDATE_GOLDEN=1 rewrites the expected files; review them like code."""

import os
import xml.etree.ElementTree as ElementTree

import pytest

from support import hosts, objects
from support.command import REPO, dvpnode, run

CASES = sorted((REPO / "tests/golden").glob("*.yaml"))
GPU_HOSTS = {
    "gpus-1": hosts.desktop(),
    "gpus-2": hosts.server(32),
    "gpus-8": hosts.server(128),
    "gpus-16": hosts.server(32, nvswitches=6),
}


def render(manifest, tmp_path):
    config = manifest.with_suffix(".conf")
    if not config.exists():
        config = tmp_path / "dvpnode.conf"
        config.write_text("[libvirt]\naccelerator=tcg\n")
    host = GPU_HOSTS.get(manifest.stem)
    offline = {"DVPNODE_SOCKET": "/nonexistent", "LIBVIRT_DEFAULT_URI": "none:"}
    return run(
        *(hosts.replaying(host, tmp_path) if host else ()),
        *("dvpnode", "render", "-f", manifest, "--config", config),
        env={**os.environ, **offline},
    ).stdout


@pytest.fixture(scope="module")
def qemu_driver(tmp_path_factory):
    return f"qemu:///embed?root={tmp_path_factory.mktemp('libvirt')}"


@pytest.mark.parametrize("manifest", CASES, ids=lambda path: path.stem)
def test_xml_matches_the_golden_file_and_libvirt_accepts_it(manifest, qemu_driver, tmp_path):
    expected = manifest.with_suffix(".xml")
    if os.environ.get("DVPNODE_UPDATE_GOLDEN"):
        expected.write_text(render(manifest, tmp_path))
    assert render(manifest, tmp_path) == expected.read_text()
    # A host with no KVM cannot define a KVM domain, but can check all the rest of it.
    emulated = tmp_path / "domain.xml"
    emulated.write_text(
        expected.read_text()
        .replace('type="kvm"', 'type="qemu"')
        .replace("host-passthrough", "maximum")
    )
    run("virsh", "-c", qemu_driver, "define", "--validate", emulated)


@pytest.mark.parametrize("size, kib", [("4G", 3906250), ("4Gi", 4194304), ("1.5Gi", 1572864)])
def test_memory_is_exact(size, kib):
    xml = dvpnode("render", documents=[objects.instance_class("a", memory=size)]).stdout
    memory = ElementTree.fromstring(xml).find("memory")
    assert (memory.text, memory.get("unit")) == (str(kib), "KiB")


@pytest.mark.parametrize(
    "documents, cause",
    [
        ([objects.instance("a", "missing")], "no DVPInstanceClass named missing"),
        ([objects.instance_class("a"), objects.instance_class("b")], "2 classes"),
        (
            [objects.instance_class("a"), objects.instance("a", "a"), objects.instance("b", "a")],
            "2 instances",
        ),
        ([objects.instance_class("a", gpus=[{"gpuClassName": "h100"}])], "no GPUClass named h100"),
        ([objects.instance_class("a", disks={"additionalDisks": [{}]})], "without a size"),
        (
            [
                objects.instance_class("a", cores=3),
                objects.machine_class("generic", sizingPolicies=[{"cores": {"min": 1, "max": 2}}]),
            ],
            "the nearest allowed is 2",
        ),
        (
            [objects.instance_class("a", additionalAnnotations={objects.DEDICATED: "true"})],
            "[host] dedicated_cpus",
        ),
    ],
)
def test_render_refuses_input_that_it_cannot_render(documents, cause):
    result = dvpnode("render", documents=documents, status=1)
    assert cause in result.stderr and result.stdout == ""
