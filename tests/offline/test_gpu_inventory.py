"""What `inspect gpus` finds, on simulated and on recorded hosts."""

import json

import pytest
import yaml

from support import hosts
from support.command import dvpnode
from support.hosts import Host, inspect_on, run_on


def available(items):
    return [address for address, item in items.items() if item["available"]]


def test_gpus_are_found_by_class_whatever_their_vendor(tmp_path):
    host = Host()
    kinds = {"1002:74a1": 0x1200, "8086:0bd5": 0x0380, "1e52:401e": 0x1200, "fffe:0001": 0x0300}
    for pci_id, kind in kinds.items():
        host.card(id=pci_id, kind=kind, node=1, driver="some")
    host.card(id="15b3:1021", kind=0x0207)
    items = inspect_on(host, tmp_path)
    assert [item["pciID"] for item in items.values()] == list(kinds)
    assert available(items) == list(items)
    assert "Device 0001" in [item["name"] for item in items.values()]


def test_item_describes_the_card_and_its_location(tmp_path):
    host = hosts.desktop()
    assert inspect_on(host, tmp_path) == {
        "0000:02:00.0": {
            "address": "0000:02:00.0",
            "pciID": "10de:1e87",
            "name": "TU104 [GeForce RTX 2080 Rev. A]",
            "manufacturer": "NVIDIA Corporation",
            "numaNode": -1,
            "iommuGroup": 101,
            "driver": "nouveau",
            "function": "Physical",
            "companions": ["0000:02:00.1", "0000:02:00.2"],
            "path": ["0000:01", "0000:01:01.0"],
            "bars": [
                {"index": 0, "type": "Memory32", "bytes": 16 << 20},
                {"index": 1, "type": "Memory64", "bytes": 256 << 20},
                {"index": 5, "type": "IO", "bytes": 128},
            ],
            "available": True,
            "state": "Free",
        }
    }


def boot_display(host, gpu):
    gpu.attributes["boot_vga"] = 1


def no_iommu(host, gpu):
    gpu.group = None


def disk_in_group(host, gpu):
    host.add("0000:80/0000:80:01.0", "144d:a808", 0x0108, group=gpu.group, driver="nvme")


def nvswitch_in_group(host, gpu):
    host.card(id=hosts.NVSWITCH, kind=0x0680, group=gpu.group)


def nic_in_group_of_audio(host, gpu):
    audio = host.card(gpu.pci_path[:-5], 1, id="10de:10f8", kind=0x0403)
    host.add("0000:80/0000:80:01.0", "8086:1533", 0x0200, group=audio.group)


def boot_display_in_group(host, gpu):
    host.card(group=gpu.group, attributes={"boot_vga": 1})


def virtual_functions(host, gpu):
    host.card(gpu.pci_path[:-5], 4, links={"physfn": f"../{gpu.address}"})


@pytest.mark.parametrize(
    "add_blocker, state, reason",
    [
        (boot_display, "BootDisplay", "it is the host's boot display"),
        (no_iommu, "NoIOMMU", "it has no IOMMU group"),
        (disk_in_group, "SharedIOMMUGroup", "0000:80:01.0 (144d:a808, nvme)"),
        (nvswitch_in_group, "SharedIOMMUGroup", hosts.NVSWITCH),
        (nic_in_group_of_audio, "SharedIOMMUGroup", "0000:02:00.1, which shares IOMMU group"),
        (boot_display_in_group, "BootDisplay", "which is the host's boot display"),
        (virtual_functions, "HasVirtualFunctions", "virtual functions"),
    ],
)
def test_blocker_has_a_reason_and_a_tip_and_also_fails_render(add_blocker, state, reason, tmp_path):
    host = Host()
    gpu = host.card()
    add_blocker(host, gpu)
    item = inspect_on(host, tmp_path)[gpu.address]
    assert (item["available"], item["state"]) == (False, state)
    assert reason in item["reason"] and item["tip"]
    table = run_on(host, tmp_path, "inspect", "gpus").stdout
    assert item["reason"] in table and item["tip"] in table
    assert reason in hosts.render_on(host, tmp_path, 1, status=1).stderr


@pytest.mark.parametrize("reserved", ["0000:02:00.0", "0000:02:00.2", "10DE:1E87"])
def test_configuration_reserves_by_address_or_id(reserved, tmp_path):
    host = hosts.desktop()
    other = host.card()
    items = inspect_on(host, tmp_path, f"[gpus]\nreserved={reserved}\n")
    assert available(items) == [other.address]
    assert items["0000:02:00.0"]["state"] == "Reserved"


def test_bridges_in_an_iommu_group_are_not_blockers(tmp_path):
    host = hosts.desktop()
    host.add("0000:01/0000:01:00.0", "1022:1482", 0x0600)
    for function in host.functions:
        function.group = 7
    assert available(inspect_on(host, tmp_path)) == ["0000:02:00.0"]


def test_host_usb_beside_integrated_graphics_is_not_a_companion(tmp_path):
    host = Host()
    port = host.root_port()
    gpu = host.card(port, id="1002:1681", kind=0x0300)
    audio = host.card(port, 1, id="1002:1640", kind=0x0403)
    host.card(port, 2, id="1022:1649", kind=0x1080)
    host.card(port, 3, id="1022:161d", kind=0x0C03)
    assert inspect_on(host, tmp_path)[gpu.address]["companions"] == [audio.address]


def test_five_digit_domain_round_trips(tmp_path):
    host = Host()
    host.add("0000:00/0000:00:0e.0/pci10001:80/10001:80:05.0/10001:81:00.0")
    assert inspect_on(host, tmp_path)["10001:81:00.0"]["path"] == ["10001:80", "10001:80:05.0"]
    classes = {"any": {"addresses": ["10001:81:00.0"]}}
    assert 'domain="0x10001" bus="0x81"' in hosts.render_on(host, tmp_path, 1, classes).stdout


def test_host_without_gpus_reports_that_it_has_none(tmp_path):
    result = run_on(Host(), tmp_path, "inspect", "gpus", "-o", "json")
    assert json.loads(result.stdout)["items"] == [] and "no display" in result.stderr


def test_tree_draws_nodes_and_shared_switches(tmp_path):
    host = Host()
    for port in host.switch(host.root_port(), 2):
        host.card(port, id="fffe:0001", node=0)
    host.card(next(host.switch(host.root_port(), 1)), id="fffe:0001", node=1, group=None)
    assert run_on(host, tmp_path, "inspect", "gpus", "--tree").stdout.splitlines() == [
        "NUMA node 0",
        "└─ root bus 0000:01",
        "   └─ switch 0000:02:00.0",
        "      ├─ 0000:04:00.0  Device 0001  Free",
        "      └─ 0000:05:00.0  Device 0001  Free",
        "NUMA node 1",
        "└─ root bus 0000:06",
        "   └─ 0000:09:00.0  Device 0001  NoIOMMU",
    ]


def test_suggested_classes_are_valid_and_cover_the_usable_gpus(tmp_path):
    host = Host()
    for pci_id in hosts.H100, hosts.H100, "1002:7408", "1002:740c", "fffe:0001":
        host.card(id=pci_id)
    host.card(id="102b:0536", attributes={"boot_vga": 1})
    virtual_functions(host, host.card(id="10de:25b6"))
    printed = run_on(host, tmp_path, "inspect", "gpus", "--suggest-classes").stdout
    dvpnode("validate", "-f", "-", input=printed)
    classes = {
        each["metadata"]["name"]: each["spec"]["selector"] for each in yaml.safe_load_all(printed)
    }
    assert len(classes) == 5
    assert classes["nvidia-h100-sxm5-80gb-vf"] == {"pciIDs": [hosts.H100], "function": "Virtual"}
    wanted = [*classes, "nvidia-h100-sxm5-80gb"]
    assert hosts.render_on(host, tmp_path, wanted, classes).stdout.count("<hostdev") == 6


@pytest.mark.parametrize(
    "name, found, free",
    [
        ("hgx-h100", 9, 8),
        ("dgx2-v100", 16, 16),
        pytest.param("a2-sriov", 18, 16, marks=pytest.mark.slow),
        ("workstation", 3, 1),
    ],
)
def test_recorded_host_offers_only_its_usable_gpus(name, found, free, tmp_path):
    items = inspect_on(hosts.recorded(name), tmp_path)
    assert (len(items), len(available(items))) == (found, free)
    assert all(item["available"] or item["reason"] for item in items.values())
