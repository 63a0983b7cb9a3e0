"""The agent's GPU claims, on simulated hosts. No VM can start with these GPUs, so all stay off."""

import contextlib
import json
import os
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import hosts, objects
from support.api import is_idle
from support.command import dvpnode, run, until, virsh
from support.daemons import frozen, pid_of, private_agent
from support.hosts import addresses, gpus_of
from support.objects import condition
from support.space import Space


class GpuSpace(Space):
    def request(self, name, wanted, **spec):
        """`wanted` is a list of class names, or a number of GPUs of the class any."""
        gpus = objects.gpus(*(["any"] * wanted if isinstance(wanted, int) else wanted))
        spec = {"runPolicy": "AlwaysOff", "bootloader": "EFI", "gpus": gpus, **spec}
        self.apply(objects.disk(name), objects.machine(name, name, **spec))

    def held(self, name, count=None):
        def found():
            return [gpu["address"] for gpu in self.status(f"vm/{name}").get("gpus", [])]

        return found() if count is None else until(lambda: len(found()) == count and found())

    def claim(self, name, count):
        self.request(name, count)
        return self.held(name, count)

    def wait_free(self, count, name="any"):
        until(lambda: self.status(f"gpuclass/{name}").get("free") == count)


@pytest.fixture
def serving(tmp_path, monkeypatch):
    @contextlib.contextmanager
    def serve(host, settings=""):
        wrapper = hosts.replaying(host, tmp_path)
        settings = f"[network]\nbridge=absent\n{settings}"
        with private_agent(tmp_path, monkeypatch, settings, wrapper) as agent:
            space = GpuSpace("gpus")
            space.apply(objects.gpu_class("any"))
            child = int(run("pgrep", "--parent", agent.pid).stdout)
            variables = Path(f"/proc/{child}/environ").read_text().split("\0")
            space.testbed = Path(dict(v.partition("=")[::2] for v in variables)["UMOCKDEV_DIR"])
            yield space

    return serve


def cards(count, driver="vfio-pci"):
    return hosts.cards(count, node=0, driver=driver)


@pytest.mark.parametrize("name", ["made-up", "dgx2-v100"])
def test_small_requests_leave_a_whole_numa_node_free(name, serving, tmp_path):
    host = hosts.server() if name == "made-up" else hosts.recorded(name)
    gpus = list(hosts.inspect_on(host, tmp_path))
    with serving(host) as space:
        allocations = [space.claim(f"vm{i}", count) for i, count in enumerate([1, 1, 2, 4, 8])]
        assert allocations == [gpus[:1], gpus[1:2], gpus[2:4], gpus[4:8], gpus[8:]]


def test_vm_waits_for_its_gpu_class_and_then_for_free_gpus(serving):
    with serving(cards(4)) as space:
        space.claim("first", 3)
        space.request("second", ["h100"] * 2)
        status = space.wait_state("vm/second", "GPUClassNotReady")
        assert status["summary"]["message"] == "gpuclass/h100 does not exist"

        space.apply(objects.gpu_class("h100", includeNames=["*H100*"]))
        status = space.wait_state("vm/second", "WaitingForGPUs")
        assert status["phase"] == "Pending" and "gpus" not in status
        assert status["summary"]["message"] == (
            "gpus/second needs 2 GPUs of class h100 and 1 is free; gpus/first holds 3"
        )
        status = space.status("gpuclass/any")
        assert (status["total"], status["free"]) == (4, 1)
        assert [user["name"] for user in status["usedBy"]] == ["first"]

        space.run("delete", "gpuclass/any", "--wait=false")
        space.wait_state("gpuclass/any", "DeletionWaits")
        space.run("delete", "vm/first")
        space.held("second", 2)
        space.wait_free(2, "h100")
        assert space.names("gpuclass") == ["h100"]


@pytest.mark.parametrize("policy", ["AlwaysOff", "AlwaysOn"])
def test_agent_restart_does_not_change_the_status_of_a_waiting_vm(serving, policy):
    with serving(cards(1)) as space:
        space.request("node", 2, runPolicy=policy)
        space.wait_state("vm/node", "WaitingForGPUs")
        until(is_idle)
        before = space.status("vm/node"), space.get("event")["items"]
    with serving(cards(1)) as space:
        until(is_idle)
        assert (space.status("vm/node"), space.get("event")["items"]) == before


def test_no_gpu_is_allocated_twice_under_concurrent_requests_and_deletions(serving):
    seeded = random.Random(1)
    wanted = {f"vm{i}": seeded.choice([1, 2, 3, 4, 8]) for i in range(24)}
    with serving(hosts.server()) as space, ThreadPoolExecutor(8) as pool:
        list(pool.map(space.request, wanted, wanted.values()))

        def holders():
            held = {
                vm["metadata"]["name"]: [gpu["address"] for gpu in vm["status"].get("gpus", [])]
                for vm in space.get("vm")["items"]
            }
            allocated = sum(held.values(), [])
            assert len(allocated) == len(set(allocated))
            assert all(len(held[name]) in (0, wanted[name]) for name in held)
            return [name for name in held if held[name]]

        while space.names("vm"):
            list(pool.map(lambda name: space.run("delete", f"vm/{name}"), until(holders)[:3]))
        space.wait_free(16)


def test_claims_survive_agent_restart_and_are_shown_while_the_agent_is_down(serving, tmp_path):
    host = hosts.server()

    def owners():
        items = hosts.inspect_on(host, tmp_path)
        return {address: item["owner"] for address, item in items.items() if not item["available"]}

    with serving(host) as space:
        space.claim("gone", 3)
        held = space.claim("train", 2)
        space.run("delete", "vm/gone")
        assert owners() == dict.fromkeys(held, "gpus/train")
    assert owners() == dict.fromkeys(held, "gpus/train")
    assert hosts.run_on(host, tmp_path, "inspect", "gpus", "--tree").stdout.count("gpus/train") == 2
    with serving(host) as space:
        assert not set(space.claim("next", 14)) & set(held)
        assert space.held("train") == held


def test_other_device_at_a_claimed_address_is_not_mistaken_for_the_gpu(serving):
    host = cards(1)
    with serving(host) as space:
        space.apply(objects.gpu_class("h100", pciIDs=[hosts.H100]))
        space.request("train", ["h100"])
        [address] = space.held("train", 1)

    gpus_of(host)[0].id = "1002:740f"
    with serving(host) as space:
        space.wait_message(
            "vm/train", f"another device (1002:740f) has taken the address {address}"
        )
        assert space.claim("other", 1) == [address]
        assert "GPUAddressTaken" in [event["reason"] for event in space.get("event")["items"]]

    spare = host.card()
    with serving(host) as space:
        until(lambda: space.held("train") == [spare.address])
        assert space.held("other") == [address]


def test_claim_follows_the_gpu_when_its_bus_is_renumbered(serving):
    host = cards(2)
    first, second = gpus_of(host)
    with serving(host) as space:
        space.claim("early", 1)
        assert space.claim("train", 1) == [second.address]
        space.run("delete", "vm/early")
    second.pci_path = second.pci_path.replace(second.address, "0000:44:00.0")
    with serving(host) as space:
        until(lambda: space.held("train") == ["0000:44:00.0"])


def test_gpu_of_an_unmanaged_domain_is_not_allocated(serving, tmp_path):
    host = cards(1)
    (tmp_path / "theirs.xml").write_text(
        "<domain type='qemu'><name>theirs</name><memory>65536</memory><os><type>hvm</type></os>"
        "<devices><hostdev mode='subsystem' type='pci'><source>"
        "<address bus='0x02' slot='0' function='0'/></source></hostdev></devices></domain>"
    )
    with serving(host) as space:
        space.wait_free(1)
        virsh("define", tmp_path / "theirs.xml")
        try:
            space.wait_free(0)
            space.request("train", 1)
            space.wait_message("vm/train", "belongs to someone else's domain, theirs")
            assert hosts.inspect_on(host, tmp_path)["0000:02:00.0"]["state"] == "UsedByOtherDomain"
        finally:
            virsh("undefine", "theirs")
        space.held("train", 1)


def test_instance_follows_its_class_and_keeps_the_gpus_that_still_match(serving):
    host = hosts.server(nvswitches=2)

    def held(count):
        def found():
            return [gpu["address"] for gpu in space.status("instance/node").get("gpus", [])]

        return until(lambda: len(found()) == count and set(found()) or not count and not found())

    with serving(host) as space:
        space.claim("filler", 3)
        space.apply(objects.gpu_class("other"))
        wanted = objects.gpus("any", "other")
        space.launch(wait=None, bootloader="EFI", cores=2, runPolicy="AlwaysOff", gpus=wanted)
        pair = held(2)
        space.run("delete", "vm/filler")
        warning = condition(space.get("instance/node"), "NVSwitchesAttached")
        assert warning["status"] == "False" and "NCCL" in warning["message"]

        generation = space.get("vm/node")["metadata"]["generation"]
        space.edit_class(gpus=wanted[::-1], additionalLabels={"seen": "yes"})
        until(lambda: "seen" in space.get("vm/node")["metadata"]["labels"])
        assert space.get("vm/node")["metadata"]["generation"] == generation

        space.edit_class(gpus=wanted * 2)
        assert held(4) > pair
        space.edit_class(gpus=wanted * 8)
        held(16)
        instance = space.wait("instance/node", "NVSwitchesAttached")
        assert len(instance["status"]["nvSwitches"]) == 2
        assert space.status("vm/node")["resources"]["cpu"]["topology"]["sockets"] == 2
        space.edit_class(gpus=None)
        held(0)
        space.wait_free(16)
        assert "GPU" not in json.dumps(space.status("instance/node")["conditions"])


def test_unreachable_pci_window_is_refused_and_claims_no_gpu(serving):
    with serving(hosts.server()) as space:
        space.request("train", 1, bootloader="BIOS")
        status = space.wait_state("vm/train", "PCIWindowUnreachable")
        assert status["summary"]["tip"] == "Set bootloader to EFI." and "gpus" not in status


def test_dead_gpu_is_quarantined_until_the_quarantine_is_deleted(serving, tmp_path):
    host = cards(2)
    dead, spare = gpus_of(host)
    dead.config = "ff" * 64
    with serving(host) as space:
        space.request("train", 1, runPolicy="AlwaysOn")
        until(lambda: space.held("train") == [spare.address])
        space.run("delete", "vm/train")
    item = hosts.inspect_on(host, tmp_path)[dead.address]
    assert item["state"] == "SetAside" and "all ones" in item["reason"]
    with serving(host) as space:
        space.request("both", 2)
        space.wait_message("vm/both", f"{dead.address}: it is quarantined")
        assert "all ones" in dvpnode("get", "gpuquarantines").stdout
        dvpnode("delete", "gpuquarantine/0000-02-00.0")
        assert space.held("both", 2) == addresses([dead, spare])


def test_operator_can_quarantine_a_gpu(serving):
    spec = {"address": "00000:02:00.0", "reason": "ECC errors"}
    with serving(cards(2)) as space:
        space.apply(objects.make("dvpnode.io/v1alpha1", "GPUQuarantine", "flaky", spec=spec))
        assert space.claim("train", 1) == ["0000:04:00.0"]


def test_hanging_unbind_times_out_without_blocking_other_vms(serving):
    with serving(cards(2, driver="stuck"), "[gpus]\nhandover_timeout=2\n") as space:
        drivers = space.testbed / "sys/bus/pci/drivers"
        for name in "stuck", "vfio-pci":
            (drivers / name).mkdir(parents=True, exist_ok=True)
        os.mkfifo(drivers / "stuck/unbind")
        space.request("train", 1, runPolicy="AlwaysOn")
        until(lambda: run("pgrep", "-f", "^dd .*/unbind", status=None).stdout)
        space.claim("other", 1)
        space.wait_message("vm/train", "unbind did not end in 2 s")
        assert len(space.names("gpuquarantine")) == 1
        space.run("delete", "vm/train")


def test_inspect_does_not_hang_when_the_daemons_do(serving, tmp_path):
    host = cards(1)
    with serving(host) as space:
        space.claim("train", 1)
    # umockdev-run treats a frozen child as dead, so a socket that never answers replaces the agent.
    (tmp_path / "socket").unlink(missing_ok=True)
    with socket.create_server(str(tmp_path / "socket"), family=socket.AF_UNIX):
        with frozen(pid_of("DVPNODE_LIBVIRTD_PIDFILE")):
            result = hosts.run_on(host, tmp_path, "inspect", "gpus")
    assert "gpus/train" in result.stdout and "libvirt has not answered" in result.stderr


def test_class_reports_node_capacity_and_available_instances(serving):
    with serving(cards(5)) as space:
        space.apply(objects.instance_class("pair", cores=2, gpus=objects.gpus("any", "any")))
        until(lambda: space.status("class/pair").get("availableInstances") == 2)
        capacity = space.status("class/pair")["nodeCapacity"]
        assert (capacity["cpu"], capacity["memory"], capacity["nvidia.com/gpu"]) == (
            "2",
            "256Mi",
            "2",
        )

        space.claim("other", 2)
        until(lambda: space.status("class/pair")["availableInstances"] == 1)
        (host,) = space.get("host")["items"]
        assert (host["status"]["allocated"]["gpus"], host["status"]["free"]["gpus"]) == ("2", "3")


def test_gpu_preemption_picks_the_fewest_vms_and_only_if_that_frees_enough(serving):
    with serving(cards(4)) as space:
        space.apply(objects.priority_class("high", 10))
        held = {name: space.claim(name, count) for name, count in (("a", 1), ("b", 2), ("c", 1))}
        space.request("greedy", 5, priorityClassName="high", runPolicy="AlwaysOn")
        space.request("idle", 1, priorityClassName="high")
        space.wait_state("vm/idle", "WaitingForGPUs")
        assert {name: space.held(name) for name in held} == held
        space.run("delete", "vm/idle")

        space.request("urgent", 2, priorityClassName="high", runPolicy="AlwaysOn")
        assert space.held("urgent", 2) == held["b"]
        assert [space.held(name) for name in "abc"] == [held["a"], [], held["c"]]
        space.run("delete", "vm/urgent")
        space.held("b", 2)


def test_vm_preempts_as_soon_as_that_would_free_enough_gpus(serving):
    with serving(cards(1)) as space:
        space.apply(objects.priority_class("high", 10))
        space.request("holder", 1, priorityClassName="high")
        space.held("holder", 1)
        space.request("urgent", 1, priorityClassName="high", runPolicy="AlwaysOn")
        space.wait_state("vm/urgent", "WaitingForGPUs")
        space.edit("holder", priorityClassName=None)
        space.held("urgent", 1)
        space.run("delete", "vm/urgent")


def test_released_gpus_go_to_the_waiting_vm_with_the_highest_priority(serving):
    with serving(cards(1)) as space:
        space.apply(objects.priority_class("high", 10))
        space.claim("holder", 1)
        for name, priority in ("a", ""), ("z", "high"):
            space.request(name, 1, priorityClassName=priority)
            space.wait_state(f"vm/{name}", "WaitingForGPUs")
        space.run("delete", "vm/holder")
        space.held("z", 1)
