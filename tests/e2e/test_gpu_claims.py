"""The agent's claims, on made-up hosts. No GPU there can be started, so the machines stay off."""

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
    def ask(self, name, wanted, **spec):
        """`wanted` is a list of class names, or a number of GPUs of the class any."""
        gpus = objects.gpus(*(["any"] * wanted if isinstance(wanted, int) else wanted))
        spec = {"runPolicy": "AlwaysOff", "bootloader": "EFI", "gpus": gpus, **spec}
        self.apply(objects.disk(name), objects.machine(name, name, **spec))

    def held(self, name, count=None):
        def found():
            return [gpu["address"] for gpu in self.status(f"vm/{name}").get("gpus", [])]

        return found() if count is None else until(lambda: len(found()) == count and found())

    def take(self, name, count):
        self.ask(name, count)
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
def test_small_requests_leave_a_whole_node(name, serving, tmp_path):
    host = hosts.server() if name == "made-up" else hosts.recorded(name)
    gpus = list(hosts.inspect_on(host, tmp_path))
    with serving(host) as space:
        given = [space.take(f"vm{i}", count) for i, count in enumerate([1, 1, 2, 4, 8])]
        assert given == [gpus[:1], gpus[1:2], gpus[2:4], gpus[4:8], gpus[8:]]


def test_machine_waits_for_its_class_and_then_for_its_gpus(serving):
    with serving(cards(4)) as space:
        space.take("first", 3)
        space.ask("second", ["h100"] * 2)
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
def test_restart_of_the_agent_does_not_disturb_the_status_of_a_vm_that_waits(serving, policy):
    with serving(cards(1)) as space:
        space.ask("node", 2, runPolicy=policy)
        space.wait_state("vm/node", "WaitingForGPUs")
        until(is_idle)
        before = space.status("vm/node"), space.get("event")["items"]
    with serving(cards(1)) as space:
        until(is_idle)
        assert (space.status("vm/node"), space.get("event")["items"]) == before


def test_no_gpu_is_given_twice_under_racing_requests_and_deletions(serving):
    seeded = random.Random(1)
    wanted = {f"vm{i}": seeded.choice([1, 2, 3, 4, 8]) for i in range(24)}
    with serving(hosts.server()) as space, ThreadPoolExecutor(8) as pool:
        list(pool.map(space.ask, wanted, wanted.values()))

        def holders():
            held = {
                vm["metadata"]["name"]: [gpu["address"] for gpu in vm["status"].get("gpus", [])]
                for vm in space.get("vm")["items"]
            }
            given = sum(held.values(), [])
            assert len(given) == len(set(given))
            assert all(len(held[name]) in (0, wanted[name]) for name in held)
            return [name for name in held if held[name]]

        while space.names("vm"):
            list(pool.map(lambda name: space.run("delete", f"vm/{name}"), until(holders)[:3]))
        space.wait_free(16)


def test_claims_outlast_the_agent_and_show_while_it_is_down(serving, tmp_path):
    host = hosts.server()

    def owners():
        items = hosts.inspect_on(host, tmp_path)
        return {address: item["owner"] for address, item in items.items() if not item["available"]}

    with serving(host) as space:
        space.take("gone", 3)
        held = space.take("train", 2)
        space.run("delete", "vm/gone")
        assert owners() == dict.fromkeys(held, "gpus/train")
    assert owners() == dict.fromkeys(held, "gpus/train")
    assert hosts.run_on(host, tmp_path, "inspect", "gpus", "--tree").stdout.count("gpus/train") == 2
    with serving(host) as space:
        assert not set(space.take("next", 14)) & set(held)
        assert space.held("train") == held


def test_other_device_at_a_claimed_address_is_not_taken_for_the_gpu(serving):
    host = cards(1)
    with serving(host) as space:
        space.apply(objects.gpu_class("h100", pciIDs=[hosts.H100]))
        space.ask("train", ["h100"])
        [address] = space.held("train", 1)

    gpus_of(host)[0].id = "1002:740f"
    with serving(host) as space:
        space.wait_message(
            "vm/train", f"another device (1002:740f) has taken the address {address}"
        )
        assert space.take("other", 1) == [address]
        assert "GPUAddressTaken" in [event["reason"] for event in space.get("event")["items"]]

    spare = host.card()
    with serving(host) as space:
        until(lambda: space.held("train") == [spare.address])
        assert space.held("other") == [address]


def test_card_is_followed_when_its_bus_is_renumbered(serving):
    host = cards(2)
    first, second = gpus_of(host)
    with serving(host) as space:
        space.take("early", 1)
        assert space.take("train", 1) == [second.address]
        space.run("delete", "vm/early")
    second.way = second.way.replace(second.address, "0000:44:00.0")
    with serving(host) as space:
        until(lambda: space.held("train") == ["0000:44:00.0"])


def test_gpu_in_someone_elses_domain_is_left_to_it(serving, tmp_path):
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
            space.ask("train", 1)
            space.wait_message("vm/train", "belongs to someone else's domain, theirs")
            assert hosts.inspect_on(host, tmp_path)["0000:02:00.0"]["state"] == "UsedByOtherDomain"
        finally:
            virsh("undefine", "theirs")
        space.held("train", 1)


def test_instance_follows_its_class_and_keeps_the_gpus_that_fit(serving):
    host = hosts.server(nvswitches=2)

    def held(count):
        def found():
            return [gpu["address"] for gpu in space.status("instance/node").get("gpus", [])]

        return until(lambda: len(found()) == count and set(found()) or not count and not found())

    with serving(host) as space:
        space.take("filler", 3)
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


def test_window_out_of_reach_is_refused_and_claims_nothing(serving):
    with serving(hosts.server()) as space:
        space.ask("train", 1, bootloader="BIOS")
        status = space.wait_state("vm/train", "PCIWindowUnreachable")
        assert status["summary"]["tip"] == "Set bootloader to EFI." and "gpus" not in status


def test_dead_card_is_set_aside_until_it_is_cleared(serving, tmp_path):
    host = cards(2)
    dead, spare = gpus_of(host)
    dead.config = "ff" * 64
    with serving(host) as space:
        space.ask("train", 1, runPolicy="AlwaysOn")
        until(lambda: space.held("train") == [spare.address])
        space.run("delete", "vm/train")
    item = hosts.inspect_on(host, tmp_path)[dead.address]
    assert item["state"] == "SetAside" and "all ones" in item["reason"]
    with serving(host) as space:
        space.ask("both", 2)
        space.wait_message("vm/both", f"{dead.address}: it is set aside")
        assert "all ones" in dvpnode("get", "gpuquarantines").stdout
        dvpnode("delete", "gpuquarantine/0000-02-00.0")
        assert space.held("both", 2) == addresses([dead, spare])


def test_operator_can_set_a_gpu_aside(serving):
    spec = {"address": "00000:02:00.0", "reason": "ECC errors"}
    with serving(cards(2)) as space:
        space.apply(objects.make("dvpnode.io/v1alpha1", "GPUQuarantine", "flaky", spec=spec))
        assert space.take("train", 1) == ["0000:04:00.0"]


def test_unbind_that_hangs_is_given_up_while_others_carry_on(serving):
    with serving(cards(2, driver="stuck"), "[gpus]\nhandover_timeout=2\n") as space:
        drivers = space.testbed / "sys/bus/pci/drivers"
        for name in "stuck", "vfio-pci":
            (drivers / name).mkdir(parents=True, exist_ok=True)
        os.mkfifo(drivers / "stuck/unbind")
        space.ask("train", 1, runPolicy="AlwaysOn")
        until(lambda: run("pgrep", "-f", "^dd .*/unbind", status=None).stdout)
        space.take("other", 1)
        space.wait_message("vm/train", "unbind did not end in 2 s")
        assert len(space.names("gpuquarantine")) == 1
        space.run("delete", "vm/train")


def test_inspect_does_not_hang_with_the_daemons(serving, tmp_path):
    host = cards(1)
    with serving(host) as space:
        space.take("train", 1)
    # umockdev-run takes a frozen child for a dead one, so a mute socket plays the agent.
    (tmp_path / "socket").unlink(missing_ok=True)
    with socket.create_server(str(tmp_path / "socket"), family=socket.AF_UNIX):
        with frozen(pid_of("DVPNODE_LIBVIRTD_PIDFILE")):
            result = hosts.run_on(host, tmp_path, "inspect", "gpus")
    assert "gpus/train" in result.stdout and "libvirt has not answered" in result.stderr


def test_class_tells_what_a_node_has_and_how_many_fit(serving):
    with serving(cards(5)) as space:
        space.apply(objects.instance_class("pair", cores=2, gpus=objects.gpus("any", "any")))
        until(lambda: space.status("class/pair").get("availableInstances") == 2)
        capacity = space.status("class/pair")["nodeCapacity"]
        assert (capacity["cpu"], capacity["memory"], capacity["nvidia.com/gpu"]) == (
            "2",
            "256Mi",
            "2",
        )

        space.take("other", 2)
        until(lambda: space.status("class/pair")["availableInstances"] == 1)
        (host,) = space.get("host")["items"]
        assert (host["status"]["allocated"]["gpus"], host["status"]["free"]["gpus"]) == ("2", "3")


def test_higher_priority_takes_gpus_from_the_fewest_and_only_if_that_is_enough(serving):
    with serving(cards(4)) as space:
        space.apply(objects.priority_class("high", 10))
        held = {name: space.take(name, count) for name, count in (("a", 1), ("b", 2), ("c", 1))}
        space.ask("greedy", 5, priorityClassName="high", runPolicy="AlwaysOn")
        space.ask("idle", 1, priorityClassName="high")
        space.wait_state("vm/idle", "WaitingForGPUs")
        assert {name: space.held(name) for name in held} == held
        space.run("delete", "vm/idle")

        space.ask("urgent", 2, priorityClassName="high", runPolicy="AlwaysOn")
        assert space.held("urgent", 2) == held["b"]
        assert [space.held(name) for name in "abc"] == [held["a"], [], held["c"]]
        space.run("delete", "vm/urgent")
        space.held("b", 2)


def test_machine_preempts_for_gpus_as_soon_as_that_is_enough(serving):
    with serving(cards(1)) as space:
        space.apply(objects.priority_class("high", 10))
        space.ask("holder", 1, priorityClassName="high")
        space.held("holder", 1)
        space.ask("urgent", 1, priorityClassName="high", runPolicy="AlwaysOn")
        space.wait_state("vm/urgent", "WaitingForGPUs")
        space.edit("holder", priorityClassName=None)
        space.held("urgent", 1)
        space.run("delete", "vm/urgent")


def test_gpus_that_come_free_go_to_the_highest_priority_that_waits(serving):
    with serving(cards(1)) as space:
        space.apply(objects.priority_class("high", 10))
        space.take("holder", 1)
        for name, priority in ("a", ""), ("z", "high"):
            space.ask(name, 1, priorityClassName=priority)
            space.wait_state(f"vm/{name}", "WaitingForGPUs")
        space.run("delete", "vm/holder")
        space.held("z", 1)
