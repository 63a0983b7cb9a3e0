"""The calls that DVP's cloud provider makes for one machine."""

from support import objects
from support.api import Watch
from support.command import until


def as_go_sends(obj, **labels):
    return {
        **objects.with_metadata(obj, creationTimestamp=None, labels=labels),
        "status": {"phase": "", "conditions": None},
    }


def test_provider_creates_and_deletes_a_machine(space):
    boot = as_go_sends(
        objects.disk("m-boot", image="tiny", storageClassName=""), virtualDiskName="m-boot"
    )
    assert space.call("POST", "vd", boot).status == 201
    assert space.call("POST", "vd", boot).status == 409
    assert space.names("vd?labelSelector=virtualDiskName%3Dm-boot") == ["m-boot"]
    secret = {
        **objects.secret("cloud-init-m", userData="#!/bin/sh\necho joined"),
        "type": "provisioning.virtualization.deckhouse.io/cloud-init",
    }
    assert space.call("POST", "secret", secret).status == 201
    assert space.call("POST", "vd", as_go_sends(objects.disk("m-additional-disk-0"))).status == 201

    vm = objects.machine(
        "m",
        "m-boot",
        "m-additional-disk-0",
        osType="Generic",
        enableParavirtualization=True,
        provisioning={
            "type": "UserDataRef",
            "userDataRef": {"kind": "Secret", "name": "cloud-init-m"},
        },
    )
    with Watch(space.path("vm?watch=1")) as watch:
        assert (
            space.call("POST", "vm", as_go_sends(vm, **{"dvp.deckhouse.io/hostname": "m"})).status
            == 201
        )
        while (status := next(watch)["object"]["status"])["phase"] != "Running":
            assert status["phase"] in ("Pending", "Starting")
    assert space.report("m")["address"] == [status["ipAddress"]]
    assert "joined" in space.log("m")
    assert [(ref["name"], ref["attached"]) for ref in status["blockDeviceRefs"]] == [
        ("m-boot", True),
        ("m-additional-disk-0", True),
    ]

    assert space.call("DELETE", "vm/m").status == 200
    until(lambda: space.call("GET", "vm/m").status == 404)
    assert space.wait("vd/m-boot")["status"]["attachedToVirtualMachines"] == []
    assert space.file("vd/m-boot").exists()
