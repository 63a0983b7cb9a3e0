"""Which GPUs `render` chooses, and how it presents them to the guest."""

import xml.etree.ElementTree as ElementTree

import pytest

from support import hosts
from support.hosts import GIB, NARROW, WIDE, Host, addresses, gpus_of, render_on


class Guest:
    def __init__(self, host, directory, wanted, **options):
        result = render_on(host, directory, wanted, **options)
        self.xml, self.warnings = ElementTree.fromstring(result.stdout), result.stderr
        self.buses = {
            each.get("index"): each for each in self.xml.iterfind(".//*[@index][@type='pci']")
        }
        self.guest_addresses = {}
        for hostdev in self.xml.iter("hostdev"):
            source = {key: int(text, 16) for key, text in hostdev.find("source/address").items()}
            address = "{domain:04x}:{bus:02x}:{slot:02x}.{function}".format(**source)
            self.guest_addresses[address] = hostdev.find("address")
        self.devices = sorted(self.guest_addresses)

    def buses_above(self, address):
        guest_address = self.guest_addresses[address]
        while guest_address.get("bus") != "0":
            yield self.buses[guest_address.get("bus")]
            guest_address = self.buses[guest_address.get("bus")].find("address")

    def shared_switches(self, first, second):
        shared = set(self.buses_above(first)) & set(self.buses_above(second))
        return sum(bus.get("model") == "pcie-switch-upstream-port" for bus in shared)

    def host_node(self, address):
        cell = list(self.buses_above(address))[-1].findtext("target/node")
        return int(self.xml.find(f"numatune/memnode[@cellid='{cell}']").get("nodeset"))


def mixed_host():
    host = Host()
    for pci_id in hosts.H100, "10de:20b5", "1002:740f":
        host.card(id=pci_id)
    return host


@pytest.mark.parametrize(
    "selector, chosen",
    [
        ({"pciIDs": ["10DE:20B5"]}, 1),
        ({"manufacturers": ["AMD"]}, 2),
        ({"manufacturers": ["ati"]}, 2),
        ({"manufacturers": ["1002"]}, 2),
        ({"includeNames": ["*a100*"], "excludeNames": [], "addresses": []}, 1),
        ({"manufacturers": ["NVIDIA"], "excludeNames": ["*H100*"]}, 1),
        ({"addresses": ["0000:06:00.0"]}, 2),
        ({"manufacturers": ["AMD"], "includeNames": ["*H100*"]}, None),
        ({"function": "Virtual"}, None),
    ],
)
def test_every_key_of_a_selector_must_match(selector, chosen, tmp_path):
    host, classes = mixed_host(), {"any": selector}
    if chosen is None:
        assert (
            "no GPU of this host matches" in render_on(host, tmp_path, 1, classes, status=1).stderr
        )
    else:
        assert Guest(host, tmp_path, 1, classes=classes).devices == [gpus_of(host)[chosen].address]


def test_overlapping_classes_are_both_served_in_any_order(tmp_path):
    host, classes = mixed_host(), {"nvidia": {"manufacturers": ["NVIDIA"]}}
    classes["h100"] = {"pciIDs": [hosts.H100]}
    one = render_on(host, tmp_path, ["nvidia", "h100"], classes).stdout
    assert one == render_on(host, tmp_path, ["h100", "nvidia"], classes).stdout
    assert one.count("<hostdev") == 2
    error = render_on(host, tmp_path, ["nvidia", "h100", "nvidia"], classes, status=1).stderr
    assert "needs 1 GPU of class h100, 2 GPUs of class nvidia and 2 are free" in error
    assert "overlap" in error


def test_gpus_of_one_iommu_group_are_allocated_together_or_not_at_all(tmp_path):
    host = Host()
    pair = [host.card(port, group=7) for port in host.switch(host.root_port(), 2)]
    assert "share an IOMMU group" in render_on(host, tmp_path, 1, status=1).stderr
    single = host.card()
    assert Guest(host, tmp_path, 1).devices == [single.address]
    assert Guest(host, tmp_path, 2).devices == addresses(pair)


def test_card_is_one_multifunction_device(tmp_path):
    guest = Guest(hosts.desktop(2), tmp_path, 1)
    assert guest.devices == ["0000:02:00.0", "0000:02:00.1", "0000:02:00.2"]
    guest_addresses = [guest.guest_addresses[address] for address in guest.devices]
    assert (
        len(
            {
                (guest_address.get("bus"), guest_address.get("slot"))
                for guest_address in guest_addresses
            }
        )
        == 1
    )
    assert [guest_address.get("function") for guest_address in guest_addresses] == ["0", "1", "2"]
    assert guest_addresses[0].get("multifunction") == "on"


def check_two_levels_of_switches(guest, gpus):
    for first in range(16):
        assert guest.host_node(gpus[first]) == first // 8
        for second in range(first):
            levels = (first // 4 == second // 4) + (first // 2 == second // 2)
            assert guest.shared_switches(gpus[first], gpus[second]) == levels


def test_guest_has_the_numa_nodes_and_switches_of_the_host(tmp_path):
    host = hosts.server()
    guest = Guest(host, tmp_path, 16, cores=6)
    check_two_levels_of_switches(guest, addresses(gpus_of(host)))
    pins = [pin.get("cpuset") for pin in guest.xml.iter("vcpupin")]
    assert pins == ["0-15"] * 3 + ["16-31"] * 3
    assert guest.xml.find("cpu/topology").get("sockets") == "2"
    assert guest.xml.find("devices/memballoon").get("model") == "none"
    assert "NUMA" not in guest.warnings


def test_node_that_lacks_memory_or_cpus_is_only_preferred(tmp_path):
    guest = Guest(hosts.server(node_gib=64), tmp_path, 1, memory="100Gi", cores=20)
    assert guest.xml.find("numatune/memnode").get("mode") == "preferred"
    assert guest.xml.find("cputune/vcpupin") is None
    assert "node 0 lacks the 102400 MiB" in guest.warnings and "16 CPUs for 20" in guest.warnings


def test_fewer_vcpus_than_nodes_make_fewer_cells(tmp_path):
    guest = Guest(hosts.server(), tmp_path, 16, cores=1)
    assert len(guest.xml.findall("cpu/numa/cell")) == 1 and len(guest.devices) == 16
    assert "on 2 NUMA nodes, and it has vCPUs for only 1" in guest.warnings


def test_locked_memory_is_unlimited_only_with_a_guest_iommu(tmp_path):
    assert Guest(hosts.server(), tmp_path, 2).xml.find(".//iommu") is None
    wide = Guest(hosts.server(), tmp_path, 2, cores=272).xml
    assert wide.find("memoryBacking/locked") is not None
    assert wide.find(".//iommu/driver").get("caching_mode") == "on"


@pytest.mark.parametrize(
    "host, count, bootloader, cause",
    [
        (
            hosts.server(32, iommu_bits=39),
            4,
            "EFI",
            "PCI window of 512Gi, and the host's IOMMU has 39",
        ),
        (hosts.server(32), 1, "BIOS", "BIOS boot reaches only 896Mi, below 4 GiB. Set bootloader"),
        (hosts.cards(10, bars=[(128, hosts.IO)]), 10, "BIOS", "I/O ports for 10 cards"),
        (hosts.cards(4, bars=[(GIB // 4, NARROW)]), 4, "EFI", "1Gi for its GPUs' 32-bit BARs"),
        (hosts.cards(16, bars=[(1024 * GIB, WIDE)]), 16, "EFI", "more than the 16Ti"),
        (hosts.cards(2, bars=[(1 << 63, WIDE)] * 3), 2, "EFI", "more than the 16Ti"),
    ],
)
def test_bars_out_of_reach_are_refused_with_the_reason(host, count, bootloader, cause, tmp_path):
    result = render_on(host, tmp_path, count, bootloader=bootloader, status=1)
    assert cause in result.stderr and result.stdout == ""


def fabric():
    host = hosts.server(nvswitches=4)
    switches = [each for each in host.functions if each.id == hosts.NVSWITCH]
    return host, addresses(gpus_of(host)), addresses(switches)


def test_nvswitches_are_assigned_only_with_all_of_their_gpus(tmp_path):
    host, gpus, switches = fabric()
    small = host.card(id="10de:27b8")
    classes = {"any": {"pciIDs": [hosts.H100]}, "small": {"pciIDs": [small.id]}}
    whole = Guest(host, tmp_path, 16, classes=classes)
    assert whole.devices == gpus + switches and "NVSwitch" not in whole.warnings
    half = Guest(host, tmp_path, 8, classes=classes)
    assert half.devices == gpus[:8]
    assert (
        "8 of the 16 GPUs that are wired to NVSwitches" in half.warnings and "802" in half.warnings
    )
    assert "NVSwitch" not in Guest(host, tmp_path, ["small"], classes=classes).warnings


def test_reserved_nvswitches_are_skipped_and_unusable_ones_block_the_vm(tmp_path):
    host, gpus, switches = fabric()
    guest = Guest(host, tmp_path, 16, settings=f"[gpus]\nreserved={hosts.NVSWITCH}\n")
    assert guest.devices == gpus and "NVSwitches are reserved" in guest.warnings
    host.functions[-1].group = None
    error = render_on(host, tmp_path, 16, status=1).stderr
    assert f"{switches[-1]}, which has no IOMMU group" in error


def test_allocation_keeps_to_the_configured_sets(tmp_path):
    host, gpus, switches = fabric()
    small = host.card(id="10de:27b8")
    sets = {
        "far": [gpus[0], gpus[15]],
        "near": [gpus[4], gpus[6]],
        "board": gpus[8:] + switches[:2],
        "broken": gpus[:4] + ["0000:ee:00.0"],
    }
    options = {
        "settings": "[gpu-sets]\n" + "".join(f"{key}={';'.join(sets[key])}\n" for key in sets),
        "classes": {"any": {"pciIDs": [hosts.H100]}, "small": {"pciIDs": [small.id]}},
    }
    pair = Guest(host, tmp_path, 2, **options)
    assert pair.devices == sets["near"] and "the set near has no NVSwitch" in pair.warnings
    board = Guest(host, tmp_path, ["any"] * 8 + ["small"], **options)
    assert board.devices == sets["board"] + [small.address] and "NVSwitch" not in board.warnings
    for count in 1, 4, 16:
        assert "no free set" in render_on(host, tmp_path, count, status=1, **options).stderr


def test_recorded_dgx2_topology_is_reproduced_in_the_guest(tmp_path):
    recording = hosts.recorded("dgx2-v100")
    guest = Guest(recording, tmp_path, 16)
    check_two_levels_of_switches(guest, list(hosts.inspect_on(recording, tmp_path)))
    assert len(guest.devices) == 27 and "0000:66:00.0" not in guest.devices


def test_recorded_hgx_gets_a_window_for_eight_aligned_bars(tmp_path):
    guest = Guest(hosts.recorded("hgx-h100"), tmp_path, 8)
    assert len(guest.devices) == 12
    assert guest.xml.findtext(".//pcihole64") == str(4 << 30)
    assert guest.xml.find("cpu/maxphysaddr").get("bits") == "43"


@pytest.mark.slow
def test_recorded_virtual_functions_each_get_a_port(tmp_path):
    classes = {"any": {"function": "Virtual"}}
    guest = Guest(hosts.recorded("a2-sriov"), tmp_path, 16, classes=classes)
    assert "0000:08:00.0" not in guest.devices
    assert len({guest_address.get("bus") for guest_address in guest.guest_addresses.values()}) == 16
