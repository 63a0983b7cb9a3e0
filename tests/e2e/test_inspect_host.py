"""Makes each host check fail, in a private mount or network namespace or on a simulated host."""

import os
import re
import shlex
from pathlib import Path

import pytest

from support import hosts, objects
from support.command import dvpnode, run, virsh
from support.daemons import write_config
from support.inspection import checks, inspect

INTEL = "vendor_id\t: GenuineIntel\nflags\t\t: fpu sse\n"


def after_script(script, *namespaces):
    return ["unshare", "--mount", *namespaces, "sh", "-ec", f'{script}\nexec "$@"', "sh"]


def with_proc(directory, **texts):
    for name, text in texts.items():
        (directory / name).write_text(text)
    return after_script(
        "\n".join(f"mount --bind {directory / name} /proc/{name}" for name in texts)
    )


def config_with(directory, settings):
    path = directory / "amended.conf"
    path.write_text(Path(os.environ["DVPNODE_CONFIG"]).read_text() + settings)
    return "--config", path


def test_healthy_host_passes_and_shows_its_versions_and_capacity(tmp_path):
    config = config_with(tmp_path, "[libvirt]\naccelerator=tcg\n")
    found = checks(*config)
    assert found["kvm"]["status"] == "warning"
    assert found["libvirt"]["message"] == virsh("--version")
    assert f"version {found['qemu']['message']}" in run("qemu-img", "--version").stdout
    assert Path(found["firmware-efi"]["message"]).is_file()
    assert found["firmware-efi"]["message"] != found["firmware-secure-boot"]["message"]

    report = inspect("host", *config)
    assert report["passed"] and report["resources"]["capacity"]["cpu"] == str(os.cpu_count())
    text = dvpnode("inspect", *config).stdout
    assert all(part in text for part in ("ALLOCATABLE", "qcow2,thin", "GPUs:", "accelerator=auto"))
    assert len(text.splitlines()) <= 32


@pytest.mark.parametrize(
    "script, name, fix",
    [
        ("mount -t tmpfs none /usr/share/seabios", "firmware-bios", "seabios"),
        ("mount -t tmpfs none /usr/share/OVMF", "firmware-efi", "ovmf"),
        (
            "mount --bind /dev/null /usr/share/qemu/firmware/*enrolled*",
            "firmware-secure-boot",
            "ovmf",
        ),
        ("mount --bind /dev/null /usr/bin/qemu-img", "qemu", "qemu-utils"),
        ("mount -t tmpfs none /sys/fs/cgroup", "cgroups", "kernel argument"),
        ("mount -t tmpfs none /run/libvirt", "libvirt", "systemctl restart libvirtd"),
        ("mount -t tmpfs none /run/dvpnode", "socket", "dvpnode.socket"),
        ("mount -t tmpfs none $DVPNODE_STATE_DIR/disks", "storage", "mount -a"),
        ("mount -o bind,ro $DVPNODE_STATE_DIR $DVPNODE_STATE_DIR", "storage", "remount,rw"),
    ],
)
def test_missing_prerequisite_fails_its_check_and_suggests_a_fix(script, name, fix):
    assert checks()[name]["status"] != "failed"
    check = checks(wrapper=after_script(script))[name]
    assert check["status"] == "failed" and fix in check["fix"]


def test_cpu_without_virtualization_fails(tmp_path):
    wrapper = with_proc(tmp_path, cpuinfo=INTEL)
    assert "VT-x" in checks(wrapper=wrapper)["kvm"]["fix"]
    text = run(*wrapper, "dvpnode", "inspect", status=1).stdout
    assert "FAIL" in text and "modprobe kvm_intel" in text


@pytest.mark.parametrize(
    "group, files, name, status, fix",
    [
        (None, {}, "iommu", "failed", "intel_iommu=on"),
        (None, {"cmdline": "ro iommu=off"}, "iommu", "failed", "without the kernel argument iommu"),
        (1, {}, "iommu", "ok", ""),
        (1, {}, "interrupt-remapping", "failed", "intremap=on"),
        (1, {"interrupts": " 9: 0 IR-IO-APIC 9-fasteoi acpi"}, "interrupt-remapping", "ok", ""),
    ],
)
def test_gpu_needs_an_iommu_with_interrupt_remapping(tmp_path, group, files, name, status, fix):
    wrapper = with_proc(tmp_path, **{"cpuinfo": INTEL, "cmdline": "", "interrupts": "", **files})
    host = hosts.Host()
    host.add("0000:00/0000:00:02.0", group=group)
    check = checks(wrapper=wrapper + hosts.replaying(host, tmp_path))[name]
    assert check["status"] == status and fix in check.get("fix", "")


def test_host_whose_gpu_is_reserved_needs_no_iommu(tmp_path):
    host = hosts.Host()
    host.add("0000:00/0000:00:02.0", group=None)
    config = config_with(tmp_path, f"[gpus]\nreserved={hosts.H100}\n")
    assert checks(*config, wrapper=hosts.replaying(host, tmp_path))["iommu"]["status"] == "skipped"


def test_suggested_fixes_repair_a_missing_or_down_bridge(tmp_path):
    config = config_with(tmp_path, "[network]\nbridge=br-inspect\n")

    def check():
        return checks(*config)["network"]

    run(*shlex.split(check()["fix"]))
    try:
        assert "no port" in check()["message"]
        run("ip", "link", "set", "br-inspect", "down")
        assert check()["status"] == "failed"
        run(*shlex.split(check()["fix"]))
        assert check()["status"] == "warning"
    finally:
        run("ip", "link", "delete", "br-inspect")


def test_nat_network_fails_on_overlap_and_without_forwarding_or_dnsmasq(space, tmp_path):
    space.start_blank()
    assert checks()["network"]["status"] == "ok"
    overlap = after_script("ip address add 10.66.9.9/8 dev lo", "--net")
    assert "overlaps that of lo" in checks(wrapper=overlap)["network"]["message"]
    no_forwarding = after_script("echo 0 >/proc/sys/net/ipv4/ip_forward", "--net")
    assert "ip_forward=1" in checks(wrapper=no_forwarding)["network"]["fix"]
    (tmp_path / "pid").write_text("1\n")
    dead = after_script(f"mount --bind {tmp_path}/pid /run/libvirt/network/dvpnode.pid")
    assert "has died" in checks(wrapper=dead)["network"]["message"]


def test_broken_configuration_is_one_failed_check(tmp_path):
    config = tmp_path / "dvpnode.conf"
    config.write_text("[agent]\nsockett=/a\n")
    found = checks("--config", config)
    assert found["configuration"]["status"] == "failed" and found["libvirt"]["status"] == "ok"
    assert "sockett" in found["configuration"]["message"]


def test_damaged_database_fails_its_check_and_inspect_creates_no_files_on_a_new_host(tmp_path):
    words = "--config", write_config(tmp_path), "--socket", tmp_path / "socket"
    assert inspect(*words, status=1)["resources"]["capacity"]["cpu"] == str(os.cpu_count())
    assert not (tmp_path / "state").exists()
    (tmp_path / "state").mkdir()
    (tmp_path / "state/dvpnode.db").write_text("no database" * 100)
    assert "not a database" in checks(*words)["storage"]["message"]
    assert inspect(*words, status=1)["attention"] is None
    shown = dvpnode("inspect", *words, status=1).stdout
    assert re.search("Machines: +unknown", shown) and "No object needs" not in shown


def test_attention_lists_stuck_objects_but_not_stopped_ones(space):
    space.start_blank("off", wait=None, runPolicy="AlwaysOff")
    space.launch("stuck", image="absent", wait=None)
    space.apply(objects.machine("lone", "absent"))
    space.wait_state("vm/off", "Stopped")
    space.wait_message("instance/stuck", "absent does not exist")
    space.wait_message("vm/lone", "absent does not exist")
    items = [
        each for each in inspect(status=None)["attention"] if each.get("namespace") == space.name
    ]
    assert {each["name"] for each in items} == {"stuck", "stuck-boot", "lone"}
    text = dvpnode("inspect", status=None).stdout
    assert f"instance/stuck -n {space.name}" in text and "vm/lone" in text
    assert "vm/stuck" not in text
