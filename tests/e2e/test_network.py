import ipaddress
import subprocess
from pathlib import Path

import pytest

from support import objects
from support.command import run, until, virsh
from support.daemons import private_agent, remove_network
from support.space import Space


@pytest.mark.slow
def test_guests_with_the_same_client_id_get_their_reserved_addresses(space):
    reserved = {name: space.launch(name)["status"]["ipAddress"] for name in ("one", "two")}
    assert reserved["one"] != reserved["two"]
    for name, address in reserved.items():
        assert space.report(name)["address"] == [address]
        space.wait(f"instance/{name}")


@pytest.mark.slow
def test_lease_of_an_earlier_guest_does_not_make_a_vm_ready(space):
    address = space.launch(wait="Ready")["status"]["ipAddress"]
    space.run("delete", "instance/node")
    space.apply(objects.disk("blank"), objects.machine("mute", "blank"))
    assert space.wait("vm/mute", "Running")["status"]["ipAddress"] == address
    assert space.status("vm/mute")["summary"]["state"] == "WaitingForAddress"


def test_vm_waits_for_a_free_address(tmp_path, monkeypatch):
    space = Space("narrow")
    with private_agent(tmp_path, monkeypatch, "[network]\nname=narrow\nsubnet=10.77.0.0/30\n"):
        for name in "one", "two":
            space.apply(
                objects.disk(name), objects.machine(name, name, terminationGracePeriodSeconds=0)
            )
            space.wait_state(
                f"vm/{name}", "WaitingForAddress" if name == "one" else "NoFreeAddress"
            )
        space.run("delete", "vm/one")
        assert space.wait("vm/two", "Running")["status"]["ipAddress"] == "10.77.0.2"
        space.clear()
    remove_network("narrow")


@pytest.mark.slow
def test_guest_on_a_configured_bridge_reports_the_address_that_it_got(
    tmp_path, monkeypatch, add_tiny
):
    space = Space("bridged")
    with private_agent(tmp_path, monkeypatch, "[network]\nbridge=lan0\n"):
        add_tiny(space)
        space.launch(wait=None)
        assert "lan0" in space.wait_state("instance/node", "StartDelayed")["summary"]["message"]

        run("ip", "link", "add", "lan0", "up", "type", "bridge")
        run("ip", "address", "add", "192.0.2.1/24", "dev", "lan0")
        dhcp = subprocess.Popen(
            [
                "dnsmasq",
                "--no-daemon",
                "--conf-file=/dev/null",
                "--port=0",
                "--no-ping",
                "--interface=lan0",
                "--bind-interfaces",
                "--leasefile-ro",
                "--dhcp-range=192.0.2.50,192.0.2.60",
            ]
        )
        try:
            address = space.wait("instance/node")["status"]["ipAddress"]
            assert space.report()["address"] == [address]
            assert ipaddress.ip_address(address) in ipaddress.ip_network("192.0.2.0/24")
            assert space.xml().find("devices/interface/source").get("bridge") == "lan0"

            # The agent's request must be the first that qemu-ga leaves unanswered.
            # Otherwise libvirt would time it out.
            space.shell("sleep 1; killall -STOP qemu-ga; echo hung >/dev/console", wait=False)
            until(lambda: "hung" in space.log())
            virsh("suspend", space.domain())
            virsh("resume", space.domain())
            space.run("stop", "node", "--force", "--timeout=60s")
        finally:
            space.clear()
            dhcp.terminate()
            dhcp.wait()
            run("ip", "link", "delete", "lan0")


@pytest.mark.slow
def test_vm_keeps_its_mac_when_the_host_switches_from_a_bridge_to_nat(
    tmp_path, monkeypatch, add_tiny
):
    space = Space("moved")
    with private_agent(tmp_path, monkeypatch, "[network]\nbridge=absent\n"):
        add_tiny(space)
        space.launch(wait=None)
        mac = space.wait_state("vm/node", "StartDelayed")["macAddress"]
        space.edit_class(runPolicy="AlwaysOff")
    with private_agent(tmp_path, monkeypatch, "[network]\nname=moved\nsubnet=10.78.0.0/24\n"):
        # VM "a" leaves dnsmasq with a reservation of the same address for another MAC.
        space.apply(objects.disk("a"), objects.machine("a", "a", terminationGracePeriodSeconds=0))
        address = space.wait("vm/a", "Running")["status"]["ipAddress"]
        space.run("delete", "vm/a")
        space.edit_class(runPolicy="AlwaysOn")
        report = space.report()
        assert (report["mac"], report["address"]) == ([mac], [address])

        # Simulate that dnsmasq has died and another process has reused its PID.
        pid_file = Path("/run/libvirt/network/moved.pid")
        dnsmasq = pid_file.read_text()
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
            pid_file.write_text(f"{bystander.pid}\n")
            space.clear()
        pid_file.write_text(dnsmasq)
        assert bystander.returncode == 0
    remove_network("moved")
