"""Replays the requests of DVP's cloud provider and disk driver, with the same order and content."""

import json
from urllib.parse import quote

import pytest

from support import objects
from support.api import Watch
from support.command import until

VM_NAME = "worker-5c7f9-x2x8q"
BOOT, ADDITIONAL = f"{VM_NAME}-boot", f"{VM_NAME}-additional-disk-0"
VOLUME = "pvc-0b9f6a52-7d1e-4c39-a1f4-3e8d2c5b6a70"
ATTACHMENT = f"vmbda-{VOLUME}-{VM_NAME}"
HOST_NAME = {"dvp.deckhouse.io/hostname": VM_NAME}
FIXED_ADDRESS = "10.66.3.21"
MIB = 1 << 20

# Go serializes every struct, even an empty one.
EMPTY_STATUS = {
    "vd": {"target": {}, "stats": {"creationDuration": {}}},
    "vm": {"nodeName": "", "ipAddress": "", "phase": "", "guestOSInfo": {}, "resources": {}},
    "vmbda": {},
    "vmop": {"phase": "", "conditions": None},
}


def create(space, kind, obj, labels=None):
    sent = objects.with_metadata(obj, namespace=space.name, creationTimestamp=None, labels=labels)
    if kind in EMPTY_STATUS:
        sent["status"] = EMPTY_STATUS[kind]
    answer = space.call("POST", kind, sent)
    assert answer.status in (201, 409), answer.body
    return answer


def select(space, kind, labels):
    selector = quote(",".join(f"{key}={value}" for key, value in labels.items()))
    return space.get(f"{kind}?labelSelector={selector}")["items"]


def await_phase(space, label, phase):
    return until(lambda: (found := space.get(label))["status"]["phase"] == phase and found)


def delete(space, label):
    options = {"kind": "DeleteOptions", "apiVersion": objects.DVP}
    assert space.call("DELETE", label, options).status == 200


def await_absence(space, label):
    until(lambda: space.call("GET", label).status == 404)
    assert space.call("GET", label).body["reason"] == "NotFound"


def create_disk(space, name, storage_class="", **fields):
    disk = objects.disk(name, storageClassName=storage_class, **fields)
    labels = {"virtualDiskName": name}
    assert create(space, "vd", disk, labels).status == 201
    assert create(space, "vd", disk, labels).body["reason"] == "AlreadyExists"
    assert [each["metadata"]["name"] for each in select(space, "vd", labels)] == [name]


def remove_disk(space, name):
    (disk,) = select(space, "vd", {"virtualDiskName": name})
    delete(space, f"vd/{disk['metadata']['name']}")
    await_absence(space, f"vd/{name}")


def create_vm(space):
    """Returns the VM as it was when its phase first became Running."""
    assert space.call("GET", f"vm/{VM_NAME}").status == 404
    create_disk(space, BOOT, image="tiny")
    secret = {
        **objects.secret(f"cloud-init-{VM_NAME}", userData="#!/bin/sh\necho joined"),
        "type": "provisioning.virtualization.deckhouse.io/cloud-init",
    }
    assert create(space, "secret", secret).status == 201
    create_disk(space, ADDITIONAL, size="32Mi")

    vm = objects.machine(
        VM_NAME,
        BOOT,
        ADDITIONAL,
        osType="Generic",
        enableParavirtualization=True,
        cpu={"cores": 1, "coreFraction": "100%"},
        disruptions={"restartApprovalMode": "Automatic"},
        terminationGracePeriodSeconds=90,
        virtualMachineIPAddressName=VM_NAME,
        provisioning={
            "type": "UserDataRef",
            "userDataRef": {"kind": "Secret", "name": secret["metadata"]["name"]},
        },
    )
    # The provider polls, so it could observe any status that this watch sees.
    with Watch(space.path("vm?watch=1")) as watch:
        assert create(space, "vm", vm, HOST_NAME).status == 201
        while (seen := next(watch)["object"])["status"]["phase"] != "Running":
            assert seen["status"]["phase"] in ("Pending", "Starting")
            reasons = {each["reason"] for each in seen["status"]["conditions"]}
            assert not reasons & {"BlockDeviceLimitExceeded", "VirtualMachineClassNotReady"}
    return seen


def operate(space, name, operation_type, phase):
    assert create(space, "vmop", objects.operation(name, VM_NAME, operation_type)).status == 201
    return await_phase(space, f"vm/{VM_NAME}", phase)


def guest_disks(space):
    """Returns each disk's size, keyed by the serial that the driver looks for."""
    lines = [line.split() for line in space.shell("report", VM_NAME).splitlines()]
    return {words[3]: int(words[2]) for words in lines if words[1].startswith("disk=")}


def attach(space):
    (vm,) = select(space, "vm", HOST_NAME)
    labels = {"virtualMachineDiskName": VOLUME, "virtualMachineName": VM_NAME}
    assert select(space, "vmbda", labels) == []
    attachment = objects.attachment(ATTACHMENT, vm["metadata"]["name"], VOLUME)
    assert create(space, "vmbda", attachment, labels).status == 201
    await_phase(space, f"vmbda/{ATTACHMENT}", "Attached")
    assert len(select(space, "vmbda", labels)) == 1


def grow(space, size):
    def put():
        disk = space.get(f"vd/{VOLUME}")
        disk["spec"]["persistentVolumeClaim"]["size"] = size
        answer = space.call("PUT", f"vd/{VOLUME}", disk)
        assert answer.status in (200, 409), answer.body
        return answer.status == 200

    until(put)
    until(lambda: space.status(f"vd/{VOLUME}")["capacity"] == size)
    await_phase(space, f"vd/{VOLUME}", "Ready")


def attached_disks(space):
    references = space.status(f"vm/{VM_NAME}")["blockDeviceRefs"]
    return [ref["name"] for ref in references if ref["attached"] and ref["kind"] == "VirtualDisk"]


def delete_vm(space):
    disks = attached_disks(space)
    for attachment in select(space, "vmbda", {"virtualMachineName": VM_NAME}):
        disks.remove(attachment["spec"]["blockDeviceRef"]["name"])
        delete(space, f"vmbda/{attachment['metadata']['name']}")
    delete(space, f"vm/{VM_NAME}")
    await_absence(space, f"vm/{VM_NAME}")
    assert disks == [BOOT, ADDITIONAL]
    for name in disks:
        assert space.file(f"vd/{name}").exists()
        remove_disk(space, name)
    delete(space, f"secret/cloud-init-{VM_NAME}")


@pytest.mark.slow
def test_provider_and_disk_driver_run_the_full_lifecycle_of_a_vm(space):
    assert create(space, "vmip", objects.address(VM_NAME, FIXED_ADDRESS)).status == 201
    await_phase(space, f"vmip/{VM_NAME}", "Bound")
    assert create_vm(space)["status"]["ipAddress"] == FIXED_ADDRESS
    assert space.report(VM_NAME)["address"] == [FIXED_ADDRESS]
    assert "joined" in space.log(VM_NAME)
    assert space.status(f"vmip/{VM_NAME}")["virtualMachineName"] == VM_NAME
    own_disks = {space.serial(BOOT): 64 * MIB, space.serial(ADDITIONAL): 32 * MIB}
    assert guest_disks(space) == own_disks

    pid, balancer = space.qemu_pid(VM_NAME), {"dvp.deckhouse.io/balancer": "loadbalancer"}
    space.patch(f"vm/{VM_NAME}", {"metadata": {"labels": balancer}})
    assert len(select(space, "vm", {**HOST_NAME, **balancer})) == 1
    space.patch(f"vm/{VM_NAME}", {"metadata": {"labels": dict.fromkeys(balancer)}})
    assert select(space, "vm", balancer) == []

    assert "local" in space.names("sc")
    assert select(space, "vd", {"virtualDiskName": VOLUME}) == []
    create_disk(space, VOLUME, "local", size="16Mi")
    assert await_phase(space, f"vd/{VOLUME}", "Ready")["status"]["capacity"] == "16Mi"
    serial = space.serial(VOLUME)
    attach(space)
    until(lambda: guest_disks(space) == {**own_disks, serial: 16 * MIB})
    assert attached_disks(space) == [BOOT, ADDITIONAL, VOLUME]
    # Without this, the driver would not grow the file system.
    until(lambda: space.status(f"vd/{VOLUME}")["attachedToVirtualMachines"])
    grow(space, "48Mi")
    space.shell("for disk in /sys/class/scsi_disk/*; do echo 1 >$disk/device/rescan; done", VM_NAME)
    assert guest_disks(space)[serial] == 48 * MIB

    delete(space, f"vmbda/{ATTACHMENT}")
    await_absence(space, f"vmbda/{ATTACHMENT}")
    assert VOLUME not in json.dumps(space.status(f"vm/{VM_NAME}")["blockDeviceRefs"])
    until(lambda: guest_disks(space) == own_disks)
    attach(space)
    assert space.qemu_pid(VM_NAME) == pid

    stopped = operate(space, VM_NAME, "Stop", "Stopped")["status"]
    assert stopped["lastStop"]["reason"] == "Requested" and "ipAddress" not in stopped
    started = operate(space, f"{VM_NAME}-start", "Start", "Running")["status"]
    assert started["ipAddress"] == FIXED_ADDRESS

    delete_vm(space)
    await_absence(space, f"vmbda/{ATTACHMENT}")
    assert space.names("vd") == [VOLUME]
    remove_disk(space, VOLUME)
    assert await_phase(space, f"vmip/{VM_NAME}", "Bound")["status"]["address"] == FIXED_ADDRESS
    delete(space, f"vmip/{VM_NAME}")
    await_absence(space, f"vmip/{VM_NAME}")
