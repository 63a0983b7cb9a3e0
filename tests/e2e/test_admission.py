"""Which VMs get the host's CPU and memory when there is not enough for all."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import objects
from support.api import Watch
from support.command import until, virsh
from support.daemons import after_host_reboot, allocatable_for
from support.objects import condition


def sized(percent):
    return {"cpu": {"cores": 1, "coreFraction": f"{percent}%"}}


def host_status(space):
    return space.get("host")["items"][0]["status"]


def running(space):
    return {name for name, phase in space.phases().items() if phase == "Running"}


def ever_stopped(space):
    return {name for name in space.names("vm") if "lastStop" in space.status(f"vm/{name}")}


@pytest.fixture
def one_core(own_host):
    with own_host(allocatable_for(1000)) as space:
        space.apply(
            objects.priority_class("low", -1),
            objects.priority_class("high", 10),
            objects.priority_class("polite", 10, preemptionPolicy="Never"),
        )
        yield space


def test_vm_that_does_not_fit_waits_and_reports_the_amounts(one_core):
    space = one_core
    space.apply(objects.instance_class(space.name, **sized(20)))
    space.start_blank("first", **sized(50))
    space.start_blank("large", wait=None, **sized(75))
    summary = space.wait_state("vm/large", "InsufficientResources")["summary"]
    assert summary["message"] == (
        "it needs 750m of CPU; it can have 500m of CPU, out of the host's 1 of CPU"
    )
    host = host_status(space)
    assert [host[part]["cpu"] for part in ("allocatable", "allocated", "free")] == [
        "1",
        "500m",
        "500m",
    ]
    assert host["capacity"]["cpu"] == str(os.cpu_count()) and host["allocated"]["memory"] == "425Mi"
    assert space.status(f"class/{space.name}")["availableInstances"] == 2

    space.start_blank("small", **sized(25))
    space.run("stop", "first")
    space.wait("vm/large", "Running")
    assert space.status(f"class/{space.name}")["availableInstances"] == 0


def test_memory_includes_overhead_and_overcommit_is_configurable(own_host):
    total_mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") >> 20
    settings = f"[host]\nreserved_memory={total_mib - 300}Mi\n"
    with own_host(settings) as space:
        space.start_blank(wait=None)
        summary = space.wait_state("vm/node", "InsufficientResources")["summary"]
        assert "needs 425Mi of memory" in summary["message"] and "cannot fit" in summary["tip"]
    with own_host(settings + "memory_overcommit=1.5\n") as space:
        space.wait("vm/node", "Running")
    with own_host(settings) as space:
        until(lambda: "125Mi of memory more" in host_status(space)["summary"]["message"])
        assert running(space) == {"node"}


def test_concurrent_starts_never_exceed_capacity(one_core):
    space = one_core
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: space.start_blank(f"vm{n}", wait=None, **sized(30)), range(8)))
    until(lambda: len(running(space)) == 3 and host_status(space)["waitingMachines"] == 5)
    assert len(virsh("list", "--name").split()) == 3


def test_crash_and_restart_keep_the_allocation_and_growth_waits_for_capacity(one_core):
    space = one_core
    space.start_blank(disruptions={"restartApprovalMode": "Automatic"}, **sized(50))
    space.start_blank("other", **sized(50))
    space.start_blank("waiting", wait=None, priorityClassName="polite", **sized(50))
    space.wait_state("vm/waiting", "InsufficientResources")
    os.kill(space.qemu_pid(), signal.SIGKILL)
    space.wait_last_stop()
    space.wait("vm/node", "Running")

    space.edit(bootloader="EFI", **sized(75))
    space.wait_state("vm/node", "RestartWaits")
    space.edit(bootloader="BIOS")
    space.wait_state("vm/node", "ChangeWaits")
    space.run("restart", "node")
    assert space.wait_state("vm/node", "ChangeWaits")["allocated"]["cpu"] == "500m"
    pid = space.qemu_pid()

    space.run("delete", "vm/waiting", "vm/other")
    assert space.wait("vm/node", "ConfigurationApplied")["status"]["allocated"]["cpu"] == "750m"
    assert space.qemu_pid() == pid


def test_capacity_is_granted_by_priority_and_then_first_come_first_served(one_core):
    space = one_core
    space.start_blank("holder", priorityClassName="high")
    for name, priority in ("b", ""), ("a", ""), ("z", "polite"):
        space.start_blank(name, wait=None, priorityClassName=priority, **sized(50))
        space.wait_state(f"vm/{name}", "InsufficientResources")
    space.run("stop", "holder")
    until(lambda: running(space) == {"z", "b"})


def test_preemption_stops_the_fewest_vms_and_they_restart_later(one_core):
    space = one_core
    space.start_blank("a", priorityClassName="low", **sized(25))
    space.start_blank("b", priorityClassName="low", **sized(25))
    space.start_blank(
        "big", wait=None, runPolicy="Manual", terminationGracePeriodSeconds=2, **sized(50)
    )
    space.run("start", "big")
    disk = space.file("vd/big")

    with Watch(space.path("vm?watch=1&sendInitialEvents=false")) as watch:
        space.start_blank("urgent", wait=None, priorityClassName="high", **sized(50))
        messages = (each["object"]["status"]["summary"]["message"] for each in watch)
        assert next(m for m in messages if "lower priority" in m).endswith(f": {space.name}/big")
        assert "is shutting down" in next(m for m in messages if "makes way for" in m)
    space.wait("vm/urgent", "Running")
    assert "big" in ever_stopped(space) and disk.exists()

    # The preempted VM outranks the two small VMs, and preempts them in turn.
    until(lambda: running(space) == {"urgent", "big"})
    space.run("delete", "vm/urgent")
    until(lambda: running(space) == {"a", "b", "big"})


def test_no_vm_is_preempted_needlessly_or_by_a_class_that_never_preempts(one_core):
    space = one_core
    space.start_blank("peer", priorityClassName="high", **sized(50))
    space.start_blank("low", priorityClassName="low", **sized(50))
    space.start_blank("large", wait=None, priorityClassName="high", **sized(75))
    space.start_blank("polite", wait=None, priorityClassName="polite", **sized(50))
    for name in "large", "polite":
        space.wait_state(f"vm/{name}", "InsufficientResources")
    assert running(space) == {"peer", "low"} and not ever_stopped(space)

    space.run("stop", "peer")
    space.wait("vm/large", "Running")


def test_victim_stays_down_while_its_preemptor_waits_for_a_slow_stop(one_core):
    space = one_core
    space.start_blank(
        "slow", priorityClassName="high", terminationGracePeriodSeconds=3600, **sized(50)
    )
    space.start_blank("victim", **sized(50))
    space.run("stop", "slow", "--wait=false")
    space.wait_state("vm/slow", "Stopping")

    space.start_blank("urgent", wait=None, priorityClassName="high")
    space.wait_message("vm/urgent", "a VM that is stopping")
    space.wait_state("vm/victim", "InsufficientResources")
    space.run("stop", "slow", "--force")
    space.wait("vm/urgent", "Running")


def test_recreated_vm_keeps_its_allocation_while_another_vm_waits(one_core, add_tiny):
    space = one_core
    add_tiny(space)
    space.launch(spec={"updatePolicy": "Recreate"})
    uid = space.get("vm/node")["metadata"]["uid"]
    space.start_blank("waiting", wait=None)
    space.wait_state("vm/waiting", "InsufficientResources")

    space.edit_class(memory={"size": "128Mi"})
    until(lambda: space.call("GET", "vm/node").body["metadata"].get("uid", uid) != uid)
    until(lambda: running(space))
    assert running(space) == {"node"}
    space.run("stop", "node", "--force")
    space.wait("vm/waiting", "Running")


def test_vms_that_ran_before_a_host_boot_get_capacity_first(own_host, tmp_path):
    with own_host(allocatable_for(1000)) as space:
        space.start_blank("ran")
        space.start_blank("new", wait=None)
        space.wait_state("vm/new", "InsufficientResources")
    virsh("destroy", space.domain("ran"))

    with own_host(allocatable_for(1000), after_host_reboot(tmp_path)) as space:
        until(lambda: ever_stopped(space) and running(space))
        assert running(space) == {"ran"}


def test_priority_classes_behave_as_in_kubernetes(one_core):
    space = one_core
    space.start_blank("plain", runPolicy="AlwaysOff", wait=None)
    space.start_blank("named", priorityClassName="late", wait=None)
    space.wait_state("vm/named", "PriorityClassNotFound")
    space.apply(objects.priority_class("late", 7, globalDefault=True))
    until(lambda: space.status("vm/plain")["priority"] == space.status("vm/named")["priority"] == 7)

    for refused, cause in (
        (objects.priority_class("other", 1, globalDefault=True), "is the default already"),
        (objects.priority_class("late", 8), "value: cannot be changed"),
        (objects.priority_class("huge", 1000000001), "is too large"),
        (objects.priority_class("system-mine", 1), "reserved for the built-in"),
    ):
        assert cause in space.apply(refused, status=1).stderr

    space.run("delete", "pc/late")
    until(lambda: space.status("vm/plain")["priority"] == 0)
    space.run("restart", "named")
    assert space.status("vm/named")["priority"] == 7


@pytest.mark.slow
def test_auto_core_fraction_stays_within_what_the_host_can_guarantee(own_host, add_tiny):
    with own_host(allocatable_for(1000) + "autoscale_interval=1\n") as space:
        add_tiny(space)
        space.start_blank("other", **sized(70))
        busy = {"cloudInit": {"userData": "#!/bin/sh\nyes >/dev/null &\n"}}
        space.launch(spec=busy, cpu={"cores": 1, "coreFraction": "Auto"})

        def scaling():
            vm = space.get("vm/node")
            reason = condition(vm, "CoreFractionAutoscaling")["reason"]
            return reason, vm["status"]["resources"]["cpu"]["coreFraction"]

        until(lambda: scaling() == ("LimitedByHost", "30%"))
        space.run("stop", "other")
        until(lambda: scaling() == ("ScaledUp", "99%"))
