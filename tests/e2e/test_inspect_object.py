import base64
import json
import os
import signal
import tarfile
from pathlib import Path

import pytest

from support import hosts, objects
from support.command import dvpnode, run, until, virsh
from support.daemons import down, frozen, parent_of, pid_of, private_agent
from support.inspection import cause_of, checks, inspect
from support.space import Space


def outline(report):
    return [(link["depth"], link["kind"], link["state"]) for link in report["chain"]]


def differences(report):
    rows = report["comparison"]
    return {row["field"]: (row["wanted"], row["actual"]) for row in rows if not row["matches"]}


def test_root_cause_is_the_deepest_in_the_chain_and_is_printed_first(space):
    space.launch(image="absent", wait=None)
    space.wait_message("instance/node", "absent does not exist")
    report = inspect("instance/node", "-n", space.name)
    assert outline(report) == [
        (0, "DVPInstanceClass", "Ready"),
        (1, "DVPInstance", "BlockDevicesNotReady"),
        (2, "VirtualMachine", "BlockDevicesNotReady"),
        (3, "VirtualMachineClass", "Ready"),
        (3, "VirtualDisk", "ImageNotReady"),
        (4, "ClusterVirtualImage", "Missing"),
        (3, "Domain", "Off"),
    ]
    assert differences(report)["power"] == ("Running", "Off")
    assert "ImageNotReady" in [event["reason"] for event in report["events"]]
    for label in "instance/node", "vm/node", "vd/node-boot", f"class/{space.name}":
        assert cause_of(space, label)["name"] == "absent"
    lines = space.run("inspect", "instance", "node").stdout.splitlines()
    assert "cvi/absent" in lines[0] and "Create the ClusterVirtualImage" in lines[1]


def test_inspect_handles_a_missing_class_and_circular_sources(space):
    space.apply(
        objects.instance("node", "absent"),
        objects.disk("a", image="b", kind="VirtualDisk"),
        objects.disk("b", image="a", kind="VirtualDisk"),
    )
    space.wait_message("instance/node", "does not exist")
    assert cause_of(space, "instance/node")["kind"] == "DVPInstanceClass"
    assert [link["name"] for link in inspect("vd/a", "-n", space.name)["chain"]][:2] == ["a", "b"]


def test_misspelt_name_gets_the_closest_match_as_a_suggestion(space):
    space.apply(objects.disk("data"))
    stderr = dvpnode("inspect", "vd/date", status=1).stderr
    assert "not found" in stderr and f"virtualdisk/data -n {space.name}" in stderr


def test_deleted_source_is_not_a_cause_once_it_has_been_copied(space):
    space.apply(objects.disk("first"), objects.disk("copy", image="first", kind="VirtualDisk"))
    space.apply(objects.machine("node", "copy", runPolicy="AlwaysOff"))
    space.wait_state("vm/node", "Stopped")
    space.run("delete", "vd/first")
    assert cause_of(space, "vd/copy") is None
    assert cause_of(space, "vm/node")["state"] == "Stopped"


def test_desired_and_actual_state_are_compared_with_the_daemons_up_or_down(space):
    space.start_blank(bootloader="BIOS", disruptions={"restartApprovalMode": "Manual"})
    space.edit(bootloader="EFI")
    space.wait("vm/node", "AwaitingRestartToApplyConfiguration")
    words = "vm/node", "-n", space.name
    up = inspect(*words)
    assert differences(up).keys() == {"bootloader", "address"} and up["caveats"] == []
    assert differences(up)["bootloader"] == ("EFI", "BIOS")
    assert "starting up libvirt" in up["logs"]["qemu"]["lines"][0]

    database = Path(os.environ["DVPNODE_STATE_DIR"], "dvpnode.db")
    with down("DVPNODE_PIDFILE"):
        stored = database.read_bytes(), Path(f"{database}-wal").read_bytes()
        with frozen(parent_of(libvirtd := pid_of("DVPNODE_LIBVIRTD_PIDFILE"))):
            os.kill(libvirtd, signal.SIGKILL)
            report = inspect(*words)
            assert len(report["caveats"]) == 2 and {**report, "caveats": []} == up
            found = checks()
            assert found["socket"]["status"] == found["libvirt"]["status"] == "failed"

            os.kill(space.qemu_pid(), signal.SIGKILL)
            until(lambda: inspect(*words)["cause"]["state"] == "AgentDown")
            assert differences(inspect(*words))["power"] == ("Running", "Off")
        assert (database.read_bytes(), Path(f"{database}-wal").read_bytes()) == stored
        until(lambda: run("virsh", "list", status=None).returncode == 0)
    space.wait_last_stop()
    space.wait("vm/node", "Running")


def test_viewer_can_inspect_without_secrets(space):
    reference = {"type": "UserDataRef", "userDataRef": {"name": "seed"}}
    space.apply(objects.secret("seed", userData="#cloud-config\n"))
    space.start_blank(provisioning=reference)
    viewer = "setpriv", "--reuid=nobody", "--regid=dvpnode-view", "--clear-groups"
    report = inspect("vm/node", "-n", space.name, wrapper=viewer)
    assert (1, "Secret", "Unknown") in outline(report)
    assert (1, "Domain", "Running") in outline(report)
    assert checks(wrapper=viewer)["socket"]["status"] == "ok"
    unprivileged = "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"
    assert "dvpnode-view" in checks(wrapper=unprivileged)["socket"]["fix"]


def test_no_secret_is_shown_or_bundled(space, tmp_path):
    """Each secret contains the word SECRET. The test writes the serial log in place of a guest."""
    user_data = "#cloud-config\npassword: SECRET-a\nruncmd: [join SECRET4kubeadm]\n"
    applied = {"kubectl.kubernetes.io/last-applied-configuration": "SECRET-b"}
    space.apply(
        objects.with_metadata(objects.secret("login", password="SECRET-c"), annotations=applied),
        objects.with_metadata(objects.disk("noted"), annotations={"note": "SECRET-d"}),
        objects.image("signed", "http://127.0.0.1:1/SECRET-e/a.img?signature=SECRET-f"),
        objects.instance("later", "absent", cloudInit={"userData": "#!/bin/sh\nSECRET-g"}),
    )
    space.start_blank(provisioning={"type": "UserData", "userData": user_data})
    space.patch("vm/node", {"spec": {"provisioning": {"userData": user_data + "#\n"}}})
    digest = space.wait("vm/node", "UserDataApplied=False")["status"]["firstUserDataDigest"]
    until(lambda: space.status("vi/signed")["summary"].get("tip"))
    virsh("desc", space.domain(), "--live", "SECRET-h")
    with open(space.file("vm/node") / "serial.log", "a") as log:
        log.write("-----BEGIN EC PRIVATE KEY-----\r\nSECRET-i\r\n-----END EC PRIVATE KEY-----\r\n")
        log.write("said SECRET-a SECRET4kubeadm SECRET-c\r\nTOKEN=SECRET-j\r\n\x1b]0;x\x07done\r\n")
    shown = space.run("inspect", "vm/node").stdout + space.run("describe", "secret/login").stdout
    assert "SECRET" not in shown and "\x1b" not in shown and "said (hidden)" in shown
    assert "SECRET-f" not in space.run("inspect", "vi/signed").stdout

    with open(space.file("vm/node") / "serial.log", "a") as log:
        log.write("a guest's own SECRET-k\r\nBdsDxe: No bootable option or device was found.\r\n")
    config = tmp_path / "dvpnode.conf"
    settings = Path(os.environ["DVPNODE_CONFIG"]).read_text()
    config.write_text(f"# SECRET-l\n{settings}[images]\nproxy=me:SECRET-m@127.0.0.1:1\n")
    bundle = tmp_path / "support.tar.gz"
    written = inspect("--bundle", bundle, "--config", config)
    with tarfile.open(bundle) as archive:
        files = {
            each.name.removeprefix("dvpnode-bundle/"): archive.extractfile(each).read().decode()
            for each in archive
        }
    assert list(files) == written["files"] and bundle.stat().st_mode & 0o777 == 0o600
    for name, text in files.items():
        assert "SECRET" not in text and base64.b64encode(b"SECRET").decode() not in text, name
        assert digest not in text, name
    vm_dir = f"machines/{space.domain()}"
    assert space.serial("node") in files[f"{vm_dir}/domain.xml"]
    assert "No bootable option" in files[f"{vm_dir}/firmware.log"]
    assert "starting up" in files[f"{vm_dir}/qemu.log"]
    assert "-blockdev" not in files[f"{vm_dir}/qemu.log"]
    assert "state_dir=" in files["dvpnode.conf"] and json.loads(files["host.json"])["checks"]
    assert '"password": "(hidden)"' in files["objects/secrets.json"]
    assert "http://127.0.0.1:1/(hidden)/a.img?(hidden)" in files["objects/virtualimages.json"]


@pytest.mark.parametrize("name, cause", [("kept", "File exists"), ("no/folder", "No such file")])
def test_bundle_overwrites_nothing(tmp_path, name, cause):
    (tmp_path / "kept").write_text("mine")
    assert cause in dvpnode("inspect", "--bundle", tmp_path / name, status=1).stderr
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("kept", "mine")]


def test_chain_lists_the_gpus_and_reports_a_missing_one(tmp_path, monkeypatch):
    host, space = hosts.cards(1, node=0, driver="vfio-pci"), Space("gpus")
    replay = hosts.replaying(host, tmp_path)
    with private_agent(tmp_path, monkeypatch, "[network]\nbridge=absent\n", replay):
        spec = {"runPolicy": "AlwaysOff", "bootloader": "EFI", "gpus": objects.gpus("any")}
        space.apply(objects.gpu_class("any"), *objects.blank_machine("node", **spec))
        until(lambda: space.status("vm/node").get("gpus"))
    words = "--config", tmp_path / "dvpnode.conf", "--socket", tmp_path / "socket"
    assert "1 Held" in run(*replay, "dvpnode", "inspect", *words, status=1).stdout
    report = inspect("vm/node", "-n", "gpus", *words, wrapper=replay)
    assert (1, "GPU", "Held") in outline(report) and differences(report)["gpus"] == ("1", None)
    without = hosts.replaying(hosts.cards(1, id="1002:740f"), tmp_path)
    assert (1, "GPU", "Missing") in outline(
        inspect("vm/node", "-n", "gpus", *words, wrapper=without)
    )
