"""Migration blockers are reported before anything is transferred."""

import csv
import os
from pathlib import Path

import pytest

from support import objects
from support.command import dvpnode, until
from support.migrations import (
    MigrationOperation,
    dry_run,
    move,
    blockers,
    remains,
    steps,
    uids,
    wait_until_settled,
)

pytest_plugins = ["support.migration_fixtures"]


def edit_host(space, **spec):
    space.patch(f"host/{space.host.name}", {"spec": spec})


def expect_blockers(here, there, **spec):
    """Returns the blockers of a refused migration, and checks that neither host has changed."""
    before = remains(here), remains(there), here.host.qemus()
    found = blockers(MigrationOperation(here, **spec).fail("MigrationRefused"))
    wait_until_settled(here.host, there.host)
    assert (remains(here), remains(there), here.host.qemus()) == before
    return found


def test_vm_on_nat_is_refused_and_migration_is_off_until_it_is_configured(space):
    address = space.start_blank()["status"]["ipAddress"]
    found = blockers(MigrationOperation(space).fail("MigrationRefused"))
    assert found.keys() == {"HostOnlyNetwork", "MigrationOff"}
    assert address in found["HostOnlyNetwork"] and "[migration] listen" in found["MigrationOff"]
    assert "peering" not in space.get("host")["items"][0]["status"]
    assert not Path(os.environ["DVPNODE_STATE_DIR"], "peering").exists()
    assert "[migration] listen" in dvpnode("peer", "add", "127.0.0.1", status=1).stderr


def test_dry_run_lists_every_blocker_and_changes_nothing(pair, here, there):
    here.apply(
        objects.storage_class(here.name),
        objects.machine_class(here.name),
        objects.disk("node", storageClassName=here.name),
        objects.machine(
            "node",
            "node",
            virtualMachineClassName=here.name,
            liveMigrationPolicy="Never",
            terminationGracePeriodSeconds=0,
        ),
    )
    here.wait("vm/node", "Running")
    there.apply(objects.machine_class(there.name, "HostPassthrough"), objects.disk("node"))
    there.wait("vd/node")
    edit_host(there, unschedulable=True)
    there.host.configure("[host]\nmemory_overcommit=1\nreserved_memory=64Ti\n")
    before = remains(here), remains(there)

    status = dry_run(here)
    assert {(each["reason"], each.get("host")) for each in status["obstacles"]} >= {
        ("PolicyForbids", None),
        ("Unschedulable", there.host.name),
        ("InsufficientResources", there.host.name),
        ("StorageClass", there.host.name),
        ("NameTaken", there.host.name),
        ("DifferentContent", there.host.name),
    }
    assert "target" not in status["migration"]
    assert objects.condition(here.get("vm/node"), "Migratable")["reason"] == "PolicyForbids"
    result = here.run("migrate", "node", "--dry-run", status=1)
    for part in (
        "Never",
        "unschedulable",
        "memory",
        "storageclass",
        "virtualdisk/node",
        "virtualmachineclass",
    ):
        assert part in result.stdout + result.stderr
    assert (remains(here), remains(there)) == before
    assert here.names("vmop") == steps(here.host) == steps(there.host) == []
    edit_host(there, unschedulable=None)


def test_dry_run_of_a_migratable_vm_names_the_target(here, there):
    here.start_blank()
    assert objects.condition(here.get("vm/node"), "Migratable")["status"] == "True"
    assert there.host.name in here.run("migrate", "node", "--dry-run").stdout
    assert here.names("vmop") == remains(there) == []


def test_policies_match_the_conformance_vectors(here, there):
    directory = os.environ.get("DVPNODE_CONFORMANCE_DIR")
    if not directory:
        pytest.skip("DVPNODE_CONFORMANCE_DIR is not set")
    with Path(directory, "vectors/migration_policy.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len({row["policy"] for row in rows}) == 6
    here.start_blank()
    for row in rows:
        here.edit(liveMigrationPolicy=row["policy"])
        spec = {"unset": {}, "true": {"force": True}, "false": {"force": False}}[row["force"]]
        status = dry_run(here, **spec)
        if row["expected"] == "refused":
            assert list(blockers(status)) == ["PolicyForbids"], row
        else:
            is_forced = row["expected"] == "forced" or row["force"] == "true"
            assert blockers(status) == {}, row
            assert status["migration"]["target"] == there.host.name, row
            assert status["migration"]["forced"] == is_forced, row


def test_manual_policy_allows_migration_but_not_eviction(here, there):
    here.start_blank(liveMigrationPolicy="Manual")
    assert "Manual" in expect_blockers(here, there, operation_type="Evict")["PolicyForbids"]
    move(here, there)
    there.edit(liveMigrationPolicy="PreferSafe")
    move(there, here, operation_type="Evict")


@pytest.mark.parametrize("kind", ["secret", "vmclass", "class"])
def test_object_with_the_same_name_and_other_content_is_never_overwritten(here, there, kind):
    def make(is_other):
        return {
            "secret": objects.secret(here.name, userData=f"#cloud-config\n# {is_other}\n"),
            "vmclass": objects.machine_class(here.name, "HostPassthrough" if is_other else "Host"),
            "class": objects.instance_class(
                here.name, cores=1 + is_other, virtualMachineClassName=here.name, runPolicy="Manual"
            ),
        }

    instance = objects.instance("node", here.name, cloudInit={"secretName": here.name})
    here.apply(*make(False).values(), instance)
    here.wait_state("instance/node", "Stopped")
    there.apply(make(True)[kind])
    label = f"{kind}/{there.name}"
    before = there.get(label)

    found = expect_blockers(here, there)
    assert list(found) == ["DifferentContent"] and here.name in found["DifferentContent"]
    after = there.get(label)
    assert [after.get(key) for key in ("spec", "data")] == [
        before.get(key) for key in ("spec", "data")
    ]

    there.run("delete", label)
    there.apply(make(False)[kind])
    before = there.get(label)
    MigrationOperation(here).complete()
    assert there.get(label)["metadata"]["uid"] == before["metadata"]["uid"]


def test_vm_with_the_same_name_on_the_target_is_left_alone(here, there):
    for space in here, there:
        space.start_blank()
    before = uids(there), there.qemu_pid()
    assert "virtualmachine/node" in expect_blockers(here, there)["NameTaken"]
    assert (uids(there), there.qemu_pid()) == before


def test_selector_picks_among_the_peers(here, there):
    here.start_blank(runPolicy="AlwaysOff", wait=None)
    here.wait_state("vm/node", "Stopped")
    absent = {"nodeSelector": {"kubernetes.io/hostname": "absent"}}
    assert "absent" in expect_blockers(here, there, migrate=absent)["NoPeer"]
    rack = {"nodeSelector": {"rack": "7"}}
    assert "rack" in expect_blockers(here, there, migrate=rack)["Unschedulable"]
    there.patch(f"host/{there.host.name}", {"metadata": {"labels": {"rack": "7"}}})
    move(here, there, migrate=rack)
    there.patch(f"host/{there.host.name}", {"metadata": {"labels": {"rack": None}}})


def test_unreachable_target_is_a_blocker(here, there):
    here.start_blank()
    with there.host.down("agent"):
        assert list(blockers(MigrationOperation(here).fail("MigrationRefused"))) == ["Unreachable"]
    until(lambda: here.status("vm/node")["phase"] == "Running")


def require_avx512(offer):
    feature = '<feature policy="require" name="avx512er"/></cpu>'
    offer["domain"]["cpu"] = offer["domain"]["cpu"].replace("</cpu>", feature)


def use_future_machine_type(offer):
    vm = next(part for part in offer["parts"] if part["kind"] == "VirtualMachine")
    vm["status"]["machineType"] = "pc-q35-99.0"


def use_larger_firmware(offer):
    offer["domain"]["loaderBytes"] *= 2


def use_other_bridge(offer):
    offer["bridge"] = "elsewhere"


def use_huge_disk(offer):
    for name, file in offer["files"].items():
        if name.startswith("disk-"):
            file.update(bytes=1 << 50, usedBytes=1 << 50)


# The hosts are identical, so the proxy edits the offer to require something the target lacks.
@pytest.mark.parametrize(
    "edit, reason, word",
    [
        (require_avx512, "CPU", "avx512er"),
        (use_future_machine_type, "MachineType", "pc-q35-99.0"),
        (use_larger_firmware, "Firmware", "OVMF"),
        (use_other_bridge, "Network", "elsewhere"),
        (use_huge_disk, "NoSpace", "free"),
    ],
)
def test_incompatible_target_is_reported_before_anything_is_copied(
    here, there, proxy, edit, reason, word
):
    here.start_blank(bootloader="EFI" if reason == "Firmware" else "BIOS")
    # Only the offer is edited, so the target must repeat its check when it reserves resources.
    proxy.rewrite(edit, "offer")
    found = expect_blockers(here, there)
    assert list(found) == [reason] and word in found[reason]
    assert proxy.verbs.count("offer") == 1 and not {"files", "prepare"} & set(proxy.verbs)


def test_target_stores_only_the_valid_pci_slots_of_an_offer(here, there, proxy):
    def spoil_slots(offer):
        vm = next(part for part in offer["parts"] if part["kind"] == "VirtualMachine")
        vm["status"]["pciSlots"] = [{"device": "nic-1", "slot": 2}, {"device": "x", "slot": 200}]

    here.start_blank()
    slots = here.status("vm/node")["pciSlots"]
    proxy.rewrite(spoil_slots, "offer")
    move(here, there)
    assert there.status("vm/node")["pciSlots"] == slots
