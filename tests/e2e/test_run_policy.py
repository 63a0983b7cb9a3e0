"""Each event of a guest's life, with the real libvirt. The unit tests cross them with policies."""

import signal

import pytest

from support import objects
from support.command import until, virsh
from support.daemons import (
    after_host_reboot,
    kill_qemu_and_see_it_restarted,
    restart_agent,
    restart_libvirtd,
)
from support.storage import fill, make_file_system, mounted

POWER_OFF_ONCE = """#!/bin/sh
disk=/dev/$(ls /sys/class/scsi_disk/*:0:1/device/block)
[ "$(head -c 4 $disk)" = done ] || { echo done | dd of=$disk conv=fsync; poweroff -f; }
"""

# Sets the watchdog's fast clock and enables it, as its driver would. Nothing feeds it.
ARM_WATCHDOG = r"""
config=/sys/bus/pci/devices/0000:00:07.0/config
printf '\007\000' | dd of=$config bs=2 seek=48 conv=notrunc
printf '\002' | dd of=$config bs=1 seek=104 conv=notrunc
"""
POLICIES = {"on": "AlwaysOn", "manual": "Manual", "unless": "AlwaysOnUnlessStoppedManually"}


def start_one_of_each(space):
    for name, policy in POLICIES.items():
        space.start_blank(name, runPolicy=policy, wait=None)
    space.run("start", *POLICIES)


def launch_and_power_off(space, policy):
    space.launch(
        runPolicy=policy,
        disks={"etcdDisk": {"size": "1Mi"}},
        spec={"cloudInit": {"userData": POWER_OFF_ONCE}},
    )
    return space.wait_last_stop()


def test_vm_stays_off_until_its_policy_changes(space):
    space.launch(runPolicy="AlwaysOff", wait=None)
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


def test_guest_that_ignores_the_power_button_is_forced_off(space):
    space.apply(
        objects.disk("blank"), objects.machine("node", "blank", terminationGracePeriodSeconds=1)
    )
    space.wait("vm/node", "Running")
    space.patch("vm/node", {"spec": {"runPolicy": "AlwaysOff"}})
    assert space.wait_state("vm/node", "Stopped")["lastStop"]["reason"] == "Requested"
    assert virsh("domstate", "--reason", space.domain()) == "shut off (destroyed)"
    assert {"Stopping", "PoweringOff"} <= space.event_reasons()


@pytest.mark.slow
def test_poweroff_is_a_manual_stop_that_survives_agent_restart(space):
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
def test_killed_qemu_counts_as_a_crash_and_its_log_is_kept(space, how):
    space.start_blank()
    stop = kill_qemu_and_see_it_restarted(space, how)
    assert stop["reason"] == "Crashed" and "-machine" not in stop["log"]
    assert ("terminating on signal 15" in stop["log"]) == (how == signal.SIGTERM)


def test_destroyed_domain_is_started_again(space):
    space.start_blank()
    virsh("destroy", space.domain())
    assert space.wait_last_stop()["reason"] == "Destroyed"
    space.wait("vm/node", "Running")


def test_failed_start_reports_the_error_of_libvirt(space):
    space.launch(cpu={"cores": 4096, "coreFraction": "1%"}, wait=None)
    status = space.wait_state("instance/node", "StartDelayed")
    assert status["phase"] == "Pending"
    assert "cannot define the domain" in status["summary"]["message"]
    space.edit_class(cpu={"cores": 1})
    space.wait("instance/node", "Running")


def test_suspended_domain_is_reported_and_not_restarted(space):
    space.launch()
    pid = space.qemu_pid()
    virsh("suspend", space.domain())
    assert space.wait_state("instance/node", "DomainPaused")["phase"] == "Pause"
    virsh("resume", space.domain())
    space.wait("instance/node", "Running")
    assert space.qemu_pid() == pid


def test_restarts_of_the_daemons_and_an_undefine_change_nothing(space):
    space.start_blank()
    pid = space.qemu_pid()
    virsh("undefine", space.domain())
    restart_agent()
    restart_libvirtd()
    space.start_blank("witness")
    assert space.qemu_pid() == pid

    space.run("restart", "node")
    assert space.domain() in virsh("list", "--persistent", "--name").split()


def test_virsh_start_is_a_manual_start(space):
    space.start_blank()
    space.run("stop", "node")
    virsh("start", space.domain())
    status = space.wait("vm/node", "Running")["status"]
    assert "hold" not in status and "allocated" in status and "restartAwaitingChanges" not in status


@pytest.mark.slow
def test_reboot_watchdog_panic_and_poweroff_of_a_real_guest(space):
    space.launch()
    pid = space.qemu_pid()
    space.report(boot=1)
    space.shell("reboot -f", wait=False)
    space.report(boot=2)
    space.shell(ARM_WATCHDOG, wait=False)
    space.report(boot=3)
    assert "WatchdogReset" in space.event_reasons()
    assert space.qemu_pid() == pid and "lastStop" not in space.status("vm/node")

    space.shell("sleep 1; echo c >/proc/sysrq-trigger", wait=False)
    assert space.wait_last_stop()["reason"] == "Panicked"
    space.report(boot=4)

    # libvirt discards a transient domain, and its stop reason, as soon as it stops.
    virsh("undefine", space.domain())
    space.shell("sleep 1; poweroff -f", wait=False)
    assert "dvpnode start" in space.wait_state("vm/node", "PoweredOff")["summary"]["tip"]


@pytest.mark.slow
def test_vms_start_one_at_a_time_by_priority_after_a_host_boot(own_host, tmp_path, add_tiny):
    with own_host() as space:
        add_tiny(space)
        space.apply(objects.priority_class("high", 10))
        space.launch("z-first", priorityClassName="high")
        start_one_of_each(space)
        space.run("stop", "unless")
        space.start_blank("off", runPolicy="AlwaysOff", wait=None)
    for domain in virsh("list", "--name").split():
        virsh("destroy", domain)

    with own_host("[host]\nparallel_starts=1\n", after_host_reboot(tmp_path)) as space:
        for name in "on", "unless":
            space.wait_state(f"vm/{name}", "WaitingForTurn")
        assert space.wait("vm/z-first", "Running")["status"]["lastStop"]["reason"] == "HostRebooted"
        until(lambda: len(virsh("list", "--name").split()) > 1)
        assert objects.condition(space.get("vm/z-first"), "Ready")["status"] == "True"

        # A blank guest is never Ready, so the last VM waits until this one frees its start slot.
        (second,) = until(lambda: [n for n in ("on", "unless") if space.phases()[n] == "Running"])
        space.run("delete", f"vm/{second}")
        until(lambda: list(space.phases().values()).count("Running") == 2)
        assert (space.phases()["manual"], space.phases()["off"]) == ("Stopped", "Stopped")


@pytest.mark.slow
def test_guest_paused_by_a_full_disk_resumes_when_space_is_freed(own_host, tmp_path, add_tiny):
    with mounted(make_file_system(tmp_path / "fs", 16), tmp_path / "state/disks") as disks:
        with own_host() as space:
            add_tiny(space)
            space.launch()
            pid = space.qemu_pid()
            written = space.shell("head -c 4194304 /dev/urandom | tee /run/data | sha256sum")
            filler = fill(disks)
            write = "dd if=/run/data of=/dev/sda bs=1M seek=40 conv=fsync && touch /run/done"
            space.shell(f"sleep 1; {write}", wait=False)
            assert space.wait("vm/node", "OutOfDiskSpace")["status"]["phase"] == "Pause"

            filler.unlink()
            until(lambda: space.file("vd/node-boot").stat().st_size > 4 << 20)
            space.wait("vm/node")
            until(lambda: space.shell("ls /run/done"))
            space.shell("echo 3 > /proc/sys/vm/drop_caches")
            assert space.shell("dd if=/dev/sda bs=1M skip=40 count=4 | sha256sum") == written
            assert space.qemu_pid() == pid
            space.clear()
