"""The NAT network never uses addresses that the host can already reach in another way."""

import contextlib
import ipaddress
import shutil

import pytest

from support import objects
from support.command import dvpnode, run, until, virsh
from support.daemons import private_agent
from support.inspection import checks
from support.space import Space

NAME = "picked"
# The sandbox's agent uses the preceding candidate subnet.
FIRST_FREE = "10.67.0.0/20"


def ip(*commands):
    run("ip", "-batch", "-", input="\n".join(commands))


def libvirt_subnet():
    xml = virsh("net-dumpxml", NAME)
    address, prefix = (xml.split(f"{key}='")[1].split("'")[0] for key in ("ip address", "prefix"))
    return str(ipaddress.ip_interface(f"{address}/{prefix}").network)


def is_active():
    return NAME in virsh("net-list", "--name").split()


def delete_network(name=NAME):
    for verb in "net-destroy", "net-undefine":
        run("virsh", verb, name, status=None)


class Host:
    def __init__(self, directory, monkeypatch):
        self.directory, self.monkeypatch, self.space = directory, monkeypatch, Space("subnet")
        self.config = directory / "dvpnode.conf"

    @contextlib.contextmanager
    def serving(self, subnet=""):
        settings = f"[network]\nname={NAME}\nsubnet={subnet}\n"
        with private_agent(self.directory, self.monkeypatch, settings):
            yield

    def status(self):
        return self.space.get("host")["items"][0]["status"]

    def wait_subnet(self, subnet):
        wanted = {"subnet": subnet, "active": True}
        until(lambda: self.status().get("network") == wanted)
        assert libvirt_subnet() == subnet and is_active()

    def wait_error(self, text):
        until(lambda: text in self.status()["summary"]["message"])
        return self.status()["summary"]

    def check(self):
        return checks("--config", self.config)["network"]

    def add_vm(self, name):
        vm = objects.machine(name, name, terminationGracePeriodSeconds=0)
        self.space.apply(objects.disk(name), vm)


@pytest.fixture
def host(tmp_path, monkeypatch):
    until(lambda: "dvpnode" in virsh("net-list", "--name").split())
    ip("link add lan1 up type bridge", "address add 192.0.2.5/24 dev lan1")
    yield Host(tmp_path, monkeypatch)
    ip("link delete lan1")
    delete_network()


def test_new_host_avoids_addresses_routes_gateways_and_other_networks(host, tmp_path):
    ip(
        "address add 10.67.200.5/16 dev lan1",
        "route add 10.68.3.0/24 via 192.0.2.1 table 77",
        "route add default via 10.69.0.9 dev lan1 onlink table 78",
        "address add 192.0.2.9 peer 10.70.0.1 dev lan1",
        "route add 0.0.0.0/1 via 192.0.2.1 table 79",
    )
    (tmp_path / "idle.xml").write_text(
        "<network><name>idle</name><ip address='10.71.9.1' netmask='255.255.255.0'/></network>"
    )
    virsh("net-define", tmp_path / "idle.xml")
    try:
        with host.serving():
            host.wait_subnet("10.72.0.0/20")
            assert "10.72.0.0/20" in host.check()["message"]
            host.add_vm("a")
            assert host.space.wait("vm/a", "Running")["status"]["ipAddress"] == "10.72.0.2"
            outside = objects.address("outside", "10.66.0.9")
            assert "10.72.0.0/20" in host.space.apply(outside, status=1).stderr
            host.space.clear()
    finally:
        delete_network("idle")


def test_subnet_is_kept_through_restarts_and_a_restore_onto_an_empty_host(host, tmp_path):
    ip("route add 10.67.0.0/16 via 192.0.2.1")
    with host.serving():
        host.wait_subnet("10.68.0.0/20")
        dvpnode("backup", "--config", host.config, tmp_path / "backup")
    ip("route delete 10.67.0.0/16")
    virsh("net-destroy", NAME)
    with host.serving():
        until(is_active)
        host.wait_subnet("10.68.0.0/20")

    delete_network()
    shutil.rmtree(tmp_path / "state")
    dvpnode("restore", "--config", host.config, tmp_path / "backup")
    with host.serving():
        until(is_active)
        host.wait_subnet("10.68.0.0/20")


def test_unused_network_changes_its_subnet_when_an_overlapping_route_appears(host):
    with host.serving():
        host.wait_subnet(FIRST_FREE)
        ip("route add 10.67.0.0/16 via 192.0.2.1")
        host.wait_subnet("10.68.0.0/20")
        assert "lan1" in run("ip", "route", "get", "10.67.0.1").stdout


def test_overlapping_network_stays_up_for_guests_but_does_not_start_after_a_host_boot(host):
    space = host.space
    with host.serving(FIRST_FREE):
        host.add_vm("a")
        address = space.wait("vm/a", "Running")["status"]["ipAddress"]
        pid = space.qemu_pid("a")
    ip("route add 10.67.0.0/16 via 192.0.2.1")
    virsh("net-autostart", NAME)
    with host.serving():
        host.wait_error("overlaps the route to 10.67.0.0/16 on lan1")
        assert is_active() and space.qemu_pid("a") == pid
        assert NAME not in virsh("net-list", "--autostart", "--name").split()
        assert host.check()["status"] == "failed"

    virsh("destroy", space.domain("a"))
    virsh("net-destroy", NAME)
    with host.serving():
        assert "overlaps" in space.wait_state("vm/a", "StartDelayed")["summary"]["message"]
        assert not is_active()
        ip("route delete 10.67.0.0/16")
        assert space.wait("vm/a", "Running")["status"]["ipAddress"] == address
        space.clear()


def test_configured_subnet_that_overlaps_is_refused_and_changes_nothing(host):
    space = host.space
    with host.serving("192.0.2.0/25"):
        host.add_vm("a")
        assert "[network] subnet" in host.wait_error("overlaps that of lan1")["tip"]
        assert "lan1" in space.wait_state("vm/a", "NetworkNotReady")["summary"]["message"]
        assert NAME not in virsh("net-list", "--all", "--name").split()
        assert "lan1" in host.check()["message"]
        assert "lan1" in dvpnode("serve", "--check", "--config", host.config, status=1).stderr

    with host.serving("10.75.0.0/24"):
        space.wait("vm/a", "Running")
        space.apply(objects.address("held"))
        held = space.wait("vmip/held")["status"]["address"]
        dvpnode("serve", "--check", "--config", host.config)
    for subnet, cause in ("192.0.2.0/25", "keeps 10.75.0.0/24"), ("10.76.0.0/24", "are running"):
        with host.serving(subnet):
            host.wait_error(cause)
            host.wait_subnet("10.75.0.0/24")
            assert cause in host.check()["message"]
            assert space.status("vmip/held")["address"] == held

    virsh("destroy", space.domain("a"))
    with host.serving("10.76.0.0/24"):
        host.wait_subnet("10.76.0.0/24")
        until(lambda: space.status("vm/a").get("ipAddress", "").startswith("10.76.0."))
        space.clear()
