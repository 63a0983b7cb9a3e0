import re
from pathlib import Path

import pytest

from support import objects
from support.api import MERGE_PATCH
from support.command import until, virsh
from support.daemons import private_agent, remove_network, restart_agent
from support.objects import address
from support.space import Space

NAME = "virtualMachineIPAddressName"


def running_address(space, name="node"):
    return space.wait(f"vm/{name}", "Running")["status"]["ipAddress"]


def reservations():
    """Returns the static leases that the DHCP server is given."""
    directory = Path("/var/lib/libvirt/dnsmasq", f"{virsh('net-uuid', 'dvpnode')}.d")
    return sorted(path.read_text().strip() for path in directory.iterdir())


def rejection(space, obj):
    answer = space.call("POST", "vmip", obj)
    assert answer.status == 422
    return answer.body["message"]


def test_address_is_assigned_to_one_vm_in_any_order_and_across_crashes(space):
    space.start_blank("first", wait=None, **{NAME: "auto"})
    waiting = space.wait_state("vm/first", "VirtualMachineIPAddressNotReady")
    assert "virtualmachineipaddress/auto does not exist" in waiting["summary"]["message"]

    space.apply(address("auto"), address("spare"))
    restart_agent()
    held = space.wait_state("vmip/auto", "Attached")
    assert (held["phase"], held["virtualMachineName"]) == ("Attached", "first")
    assert running_address(space, "first") == held["address"]
    spare = space.wait("vmip/spare", "Bound")["status"]
    assert spare["phase"] == "Bound" and "virtualMachineName" not in spare

    space.apply(address("twin", spare["address"]))
    space.start_blank("second", wait=None, **{NAME: "auto"})
    space.start_blank("plain", wait=None)
    restart_agent()
    assert len({held["address"], spare["address"], running_address(space, "plain")}) == 3
    assert "first" in space.wait_state("vm/second", "AddressInUse")["summary"]["message"]
    assert "address" not in space.wait_state("vmip/twin", "AddressInUse")

    space.run("delete", "vmip/spare", "vm/first")
    assert space.wait("vmip/twin")["status"]["address"] == spare["address"]
    assert running_address(space, "second") == held["address"]

    space.run("delete", "vmip/auto", "--wait=false")
    assert "second" in space.wait_state("vmip/auto", "DeletionWaits")["summary"]["message"]
    space.run("restart", "second")
    assert running_address(space, "second") == held["address"]
    space.run("delete", "vm/second")
    until(lambda: space.names("vmip") == ["twin"])


def test_running_vm_changes_its_address_only_at_a_restart(space):
    before = space.start_blank(disruptions={"restartApprovalMode": "Automatic"})["status"]
    own, mac, pid = before["ipAddress"], before["macAddress"], space.qemu_pid()
    space.apply(address("own", own), address("other"))
    assert NAME in space.wait_state("vmip/own", "AddressInUse")["summary"]["tip"]
    space.edit(**{NAME: "own"})
    assert space.wait_state("vmip/own", "Attached")["address"] == own
    space.wait("vm/node", "ConfigurationApplied")
    assert space.qemu_pid() == pid

    space.edit(**{NAME: "absent"})
    space.wait_state("vm/node", "RestartWaits")
    space.edit(disruptions={"restartApprovalMode": "Manual"}, **{NAME: "other"})
    status = space.wait("vm/node", "VirtualMachineIPAddressReady")["status"]
    assert status["restartAwaitingChanges"] == [
        {"operation": "replace", "path": NAME, "currentValue": "own", "desiredValue": "other"}
    ]
    assert (status["ipAddress"], space.status("vmip/own")["phase"]) == (own, "Attached")

    # The VM has not restarted, so only the next VM on its address can clear its reservation.
    space.run("stop", "node")
    successor = space.start_blank("heir", **{NAME: "own"})["status"]
    assert successor["ipAddress"] == own and successor["macAddress"] != mac
    assert reservations() == [f"{successor['macAddress']},{own}"]
    assert virsh("list", "--all", "--name") == space.domain("heir")
    space.run("start", "node")
    other = space.status("vmip/other")["address"]
    assert (running_address(space), space.status("vm/node")["macAddress"]) == (other, mac)

    space.edit(disruptions={"restartApprovalMode": "Automatic"}, **{NAME: None})
    space.wait_state("vmip/other", "Bound")
    last = running_address(space)
    assert last not in (own, other)
    assert reservations() == sorted([f"{successor['macAddress']},{own}", f"{mac},{last}"])


def test_dry_run_lists_the_restart_for_another_address(space):
    status = space.start_blank(disruptions={"restartApprovalMode": "Automatic"})["status"]
    space.apply(address("own", status["ipAddress"]), address("other"))
    space.wait("vmip/other", "Bound")

    def effects(name):
        answer = space.patch("vm/node?dryRun=All", {"spec": {NAME: name}})
        return [each["message"] for each in answer["status"].get("forecast", [])]

    assert effects("other") == [f"would restart, to change {NAME}"]
    assert effects("own") == []


def test_instance_passes_its_address_to_its_vm_and_keeps_it_when_recreated(space):
    fixed = "10.66.8.8"
    space.apply(address("fixed", fixed))
    first = space.launch(spec={"updatePolicy": "Recreate"})["status"]["ipAddress"]
    space.edit(terminationGracePeriodSeconds=0)
    space.patch("instance/node", {"spec": {NAME: "fixed"}})
    until(lambda: space.status("instance/node").get("ipAddress") == fixed)
    uid = space.get("vm/node")["metadata"]["uid"]

    space.edit_class(memory={"size": "320Mi"})
    until(lambda: space.call("GET", "vm/node").body.get("metadata", {}).get("uid", uid) != uid)
    assert running_address(space) == fixed

    space.edit(terminationGracePeriodSeconds=0)
    space.patch("instance/node", {"spec": {NAME: None}})
    space.wait_state("vmip/fixed", "Bound")
    assert running_address(space) == first


@pytest.mark.slow
def test_guest_gets_its_address_at_once_despite_a_lease_for_another_mac(space):
    fixed = "10.66.7.7"
    space.apply(address("fixed", fixed), objects.disk("root", image="tiny"))
    old_mac = space.start_blank("old")["status"]["macAddress"]
    space.edit(
        "old",
        blockDeviceRefs=[{"kind": "VirtualDisk", "name": "root"}],
        disruptions={"restartApprovalMode": "Automatic"},
        **{NAME: "fixed"},
    )
    assert space.report("old")["address"] == [fixed]
    space.run("delete", "vm/old")
    assert re.search(f"{old_mac} .* {fixed}/", virsh("net-dhcp-leases", "dvpnode"))

    space.apply(objects.machine("new", "root", terminationGracePeriodSeconds=0, **{NAME: "fixed"}))
    report = space.report("new")
    assert report["address"] == [fixed] and report["mac"] != [old_mac]
    assert space.wait("vm/new")["status"]["ipAddress"] == fixed


def test_invalid_address_is_refused(space):
    for text, cause in (
        ("10.66.0.1", "is the host's address"),
        ("192.0.2.7", "is outside the NAT network 10.66.0.0/20"),
        ("10.66.0.010", "is not an IPv4 address"),
        ("10.66.0.10/20", "is not an IPv4 address"),
        ("10.66.0.256", "is not an IPv4 address"),
        ("10.66.0.10\n", "is not an IPv4 address"),
        ("fd00::1", "is not an IPv4 address"),
    ):
        assert re.search(f"spec.staticIP: .*{cause}", rejection(space, address("a", text)))
    for spec, cause in (
        ({"type": "Static", "staticIP": ""}, "is required"),
        ({"type": "Auto", "staticIP": "10.66.0.10"}, "cannot be used with the type Auto"),
    ):
        assert cause in rejection(space, {**address("a"), "spec": spec})

    space.apply({**address("a"), "spec": {"type": "Auto", "staticIP": ""}})
    held = space.wait("vmip/a")["status"]["address"]
    moved = {"spec": {"type": "Static", "staticIP": "10.66.9.9"}}
    assert f"holds {held}" in space.call("PATCH", "vmip/a", moved, MERGE_PATCH).body["message"]
    space.patch("vmip/a", {"spec": {"type": "Static", "staticIP": held}})
    assert space.wait("vmip/a")["status"]["address"] == held


def test_address_follows_the_configured_network(tmp_path, monkeypatch):
    space = Space("renumbered")

    def serving(settings):
        return private_agent(tmp_path, monkeypatch, f"[network]\nname=renumbered\n{settings}\n")

    with serving("subnet=10.76.0.0/30"):
        space.apply(address("static", "10.76.0.2"), address("auto"))
        space.wait("vmip/static")
        space.wait_state("vmip/auto", "NoFreeAddress")
    with serving("bridge=lan0"):
        space.wait_state("vmip/static", "NoNATNetwork")
        assert "bridge lan0" in rejection(space, address("new"))
        named = objects.machine("a", "a", **{NAME: "static"})
        assert "bridge lan0" in space.apply(named, status=1).stderr
    with serving("subnet=10.76.1.0/24"):
        assert space.wait("vmip/auto")["status"]["address"] == "10.76.1.2"
        assert "address" not in space.wait_state("vmip/static", "AddressOutOfRange")
        space.patch("vmip/static", {"spec": {"staticIP": "10.76.1.9"}})
        assert space.wait("vmip/static")["status"]["address"] == "10.76.1.9"
        until(lambda: "renumbered" in virsh("net-list", "--name"))
    remove_network("renumbered")
