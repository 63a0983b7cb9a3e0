"""Which VMs get the host's CPU and memory when there is not enough for all, with real guests.

The unit tests have the many cases.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support import objects
from support.command import until, virsh
from support.daemons import allocatable_for
from support.objects import condition


def sized(percent):
    return {"cpu": {"cores": 1, "coreFraction": f"{percent}%"}}


def host_status(space):
    return space.get("host")["items"][0]["status"]


def running(space):
    return {name for name, phase in space.phases().items() if phase == "Running"}


@pytest.fixture
def one_core(own_host):
    with own_host(allocatable_for(1000)) as space:
        yield space


def test_concurrent_starts_never_exceed_capacity(one_core):
    space = one_core
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: space.start_blank(f"vm{n}", wait=None, **sized(30)), range(8)))
    until(lambda: len(running(space)) == 3 and host_status(space)["waitingMachines"] == 5)
    assert len(virsh("list", "--name").split()) == 3


def test_preempted_vm_is_stopped_and_comes_back(one_core):
    space = one_core
    space.apply(objects.priority_class("high", 10))
    space.start_blank("victim")
    space.start_blank("urgent", priorityClassName="high")
    assert virsh("list", "--name") == space.domain("urgent")
    assert "makes way for" in space.status("vm/victim")["lastStop"]["message"]
    space.run("delete", "vm/urgent")
    space.wait("vm/victim", "Running")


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
