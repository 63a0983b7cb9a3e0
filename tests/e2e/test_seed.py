import base64
import gzip
import hashlib

import yaml

from support import objects
from support.command import run, until, virsh


def seed_file(space, name, vm_name="node"):
    return run("bsdtar", "-xOf", space.file(f"vm/{vm_name}") / "seed.iso", name, text=False).stdout


def test_user_data_reaches_the_guest_byte_for_byte(space):
    script = "#!/bin/sh\necho ran-$((6 * 7)) # <&>\"' é\t\r\n\n  "
    space.launch(spec={"cloudInit": {"userData": script}})
    assert f"user-data {hashlib.sha256(script.encode()).hexdigest()}" in space.report()["seed"]
    assert "ran-42" in space.log()


def test_binary_user_data_is_kept_inline_and_from_a_secret(space):
    binary = gzip.compress(b"#cloud-config\n" + bytes(range(256)))
    encoded = base64.b64encode(binary).decode()
    space.apply(objects.make("v1", "Secret", "boot", data={"userData": encoded}))
    space.launch("inline", spec={"cloudInit": {"userDataBase64": encoded}})
    space.launch("referred", spec={"cloudInit": {"secretName": "boot"}})
    assert seed_file(space, "user-data", "inline") == binary
    assert seed_file(space, "user-data", "referred") == binary


def test_instance_id_is_stable_for_the_lifetime_of_the_vm(space):
    space.launch()
    vm = space.get("vm/node")
    metadata = yaml.safe_load(seed_file(space, "meta-data"))
    assert metadata == {"instance-id": vm["metadata"]["uid"], "local-hostname": "node"}
    network = yaml.safe_load(seed_file(space, "network-config"))["ethernets"]["primary"]
    assert network["match"] == {"macaddress": vm["status"]["macAddress"]}

    space.patch("instance/node", {"spec": {"cloudInit": {"userData": "#!/bin/true"}}})
    virsh("destroy", space.domain())
    until(lambda: seed_file(space, "user-data") == b"#!/bin/true")
    assert yaml.safe_load(seed_file(space, "meta-data")) == metadata

    space.run("delete", "instance/node")
    space.launch()
    assert yaml.safe_load(seed_file(space, "meta-data"))["instance-id"] != metadata["instance-id"]


def test_vm_waits_for_its_secret_and_outlives_it(space):
    space.launch(spec={"cloudInit": {"secretName": "boot"}}, wait=None)
    assert (
        "secret/boot does not exist"
        in space.wait_state("instance/node", "ProvisioningNotReady")["summary"]["message"]
    )
    space.apply(objects.secret("boot", other="x"))
    space.wait_message("instance/node", "has no key userData")
    space.apply(objects.secret("boot", userData="#cloud-config\n"))
    space.wait("instance/node", "Running")

    space.run("delete", "secret/boot")
    virsh("destroy", space.domain())
    space.wait_last_stop()
    space.wait("vm/node", "Running")
    assert seed_file(space, "user-data") == b"#cloud-config\n"


def test_user_data_does_not_leak_through_output_logs_or_file_modes(space, agent_log):
    password = "correct-horse-battery"
    applied = space.apply(
        objects.instance_class(space.name),
        objects.instance("node", space.name, cloudInit={"userData": password}),
    )
    assert "warning: spec.cloudInit.userData" in applied.stderr
    space.wait("instance/node", "Running")
    shown = [
        applied.stderr,
        agent_log(),
        virsh("dumpxml", space.domain()),
        space.run("describe", "instance,vm,secret").stdout,
        space.run("get", "vm,event", "-o", "json").stdout,
    ]
    for text in shown:
        assert password not in text and base64.b64encode(password.encode()).decode() not in text
    state = space.file("vm/node").parents[1]
    for path in (
        space.file("vm/node") / "seed.iso",
        space.file("vd/node-boot"),
        *state.glob("dvpnode.db*"),
    ):
        assert path.stat().st_mode & 0o077 == 0
