import signal

import pytest

from support import objects
from support.command import until, virsh
from support.daemons import kill_qemu_and_see_it_restarted, restart_agent

POWER_OFF_ONCE = """#!/bin/sh
disk=/dev/$(ls /sys/class/scsi_disk/*:0:1/device/block)
[ "$(head -c 4 $disk)" = done ] || { echo done | dd of=$disk conv=fsync; poweroff -f; }
"""


def launch_and_power_off(space, policy):
    space.launch(
        runPolicy=policy,
        disks={"etcdDisk": {"size": "1Mi"}},
        spec={"cloudInit": {"userData": POWER_OFF_ONCE}},
    )
    return space.wait_last_stop()


@pytest.mark.parametrize("policy", ["AlwaysOff", "Manual"])
def test_machine_stays_off_until_its_policy_changes(space, policy):
    space.launch(runPolicy=policy, wait=None)
    assert space.wait_state("instance/node", "Stopped")["phase"] == "Stopped"
    assert virsh("list", "--name") == ""
    space.edit_class(runPolicy="AlwaysOn")
    space.wait("instance/node", "Running")
    assert "disable" in virsh("dominfo", space.domain()).split("Autostart:")[1].splitlines()[0]


@pytest.mark.slow
def test_always_off_shuts_the_guest_down_and_drops_its_address(space):
    space.launch()
    space.edit_class(runPolicy="AlwaysOff")
    status = space.wait_state("instance/node", "Stopped")
    assert virsh("domstate", "--reason", space.domain()) == "shut off (shutdown)"
    assert status["addresses"] == [] and "ipAddress" not in space.status("vm/node")


def test_guest_that_ignores_the_button_is_forced_off(space):
    space.apply(
        objects.disk("blank"), objects.machine("node", "blank", terminationGracePeriodSeconds=2)
    )
    space.wait("vm/node", "Running")
    space.patch("vm/node", {"spec": {"runPolicy": "AlwaysOff"}})
    assert space.wait_state("vm/node", "Stopped")["lastStop"]["reason"] == "Requested"
    assert virsh("domstate", "--reason", space.domain()) == "shut off (destroyed)"
    assert {"Stopping", "PoweringOff"} <= {event["reason"] for event in space.get("event")["items"]}


@pytest.mark.slow
def test_poweroff_is_a_manual_stop_that_survives_the_agent(space):
    assert launch_and_power_off(space, "AlwaysOnUnlessStoppedManually")["reason"] == "PoweredOff"
    restart_agent()
    space.launch("witness", disks={"etcdDisk": {"size": "1Mi"}})
    assert space.status("vm/node")["summary"]["state"] == "PoweredOff"
    assert virsh("list", "--name") == space.domain("witness")


@pytest.mark.slow
def test_always_on_restarts_a_guest_that_powers_off_with_its_disk_intact(space):
    assert launch_and_power_off(space, "AlwaysOn")["reason"] == "PoweredOff"
    before = space.status("vm/node")
    assert space.report()["mac"] == [before["macAddress"]] * 2
    assert space.report()["address"] == [before["reservedAddress"]] * 2
    assert len({pci for pci in space.report()["pci"] if "1af4:1041" in pci}) == 1


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_qemu_is_no_manual_stop(space, how):
    space.launch()
    assert kill_qemu_and_see_it_restarted(space, how)["reason"] == "Crashed"


def test_failing_starts_back_off_and_say_why(space):
    space.launch(cores=4096, wait=None)
    status = until(
        lambda: (status := space.status("instance/node"))
        and "after 3 that failed" in status["summary"].get("tip", "")
        and status
    )
    assert status["phase"] == "Pending"
    assert "cannot define the domain" in status["summary"]["message"]
    space.edit_class(cpu={"cores": 1})
    space.wait("instance/node", "Running")


def test_paused_machine_is_watched_and_left_alone(space):
    space.launch()
    space.patch("vm/node", {"metadata": {"annotations": {"dvpnode.io/paused": "true"}}})
    virsh("destroy", space.domain())
    space.wait_state("vm/node", "Paused")
    space.patch("vm/node", {"metadata": {"annotations": None}})
    space.wait("vm/node", "Running")


def test_suspended_domain_is_reported_and_not_restarted(space):
    space.launch()
    pid = space.qemu_pid()
    virsh("suspend", space.domain())
    assert space.wait_state("instance/node", "DomainPaused")["phase"] == "Pause"
    virsh("resume", space.domain())
    space.wait("instance/node", "Running")
    assert space.qemu_pid() == pid
