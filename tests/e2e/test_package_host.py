"""The package's lifecycle on a Debian host.

The tests share that host and its VMs, but each can run alone. Only the purge has to come last.
"""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import objects
from support.command import until, virsh
from support.debian_host import GPU, booted, wait_for_boot
from support.space import Space

pytestmark = pytest.mark.slow
space = Space("packaged")
UNITS = "dvpnode.socket dvpnode.service dvpnode-guests.service"
CONFIG = "/etc/dvpnode/dvpnode.conf"


@pytest.fixture(scope="module")
def installed():
    with booted() as running:
        running.run("dpkg --install /mnt/dvpnode.deb")
        reload_with(
            running, "s|^#import_dirs=|import_dirs=/mnt|; s|^#cpu_overcommit=1|cpu_overcommit=20|"
        )
        yield running


@pytest.fixture
def host(installed):
    yield installed
    print(installed.run("journalctl --lines=60 --unit='dvpnode*' --unit='libvirt*'"))
    denials = installed.run("journalctl --quiet --grep 'apparmor=.DENIED.*dvpnode'", None)
    assert denials == ""


@pytest.fixture
def node(host):
    """The instance `node`, which has booted. It keeps running for later tests."""
    if "node" not in space.names("instance"):
        space.apply(objects.image("tiny", "file:///mnt/tiny.qcow2", kind="ClusterVirtualImage"))
        space.launch(wait=None)
        poll_slowly(lambda: space.status("instance/node")["phase"] == "Running")
        poll_slowly(lambda: "tiny: ready" in space.log())
        space.wait("instance/node")


@pytest.fixture
def gpu_vm(host):
    """The VM `always`, which runs with the host's GPU. It keeps running for later tests."""
    if "always" not in space.names("vm"):
        assert gpu_driver(host) == "virtio-pci"
        space.apply(objects.gpu_class("only", addresses=[GPU]))
        space.start_blank("always", None, runPolicy="AlwaysOn", gpus=objects.gpus("only"))
        wait_phases(always="Running")


def reload_with(host, sed_script):
    def reloads():
        return host.run("journalctl --unit=dvpnode").count("is reloaded")

    before = reloads()
    host.run(f"sed -i '{sed_script}' {CONFIG} && systemctl reload dvpnode")
    until(lambda: reloads() > before)


def poll_slowly(condition):
    """Polls at a long interval, since each poll takes time from the host's emulated CPU."""
    return until(condition, timeout=400, interval=1)


def wait_phases(**phases):
    poll_slowly(lambda: phases.items() <= space.phases().items())


def agent_property(host, name):
    return host.run(f"systemctl show --value --property={name} dvpnode").strip()


def qemu_pids(host):
    return host.run("pgrep qemu-system").split()


def gpu_driver(host):
    return host.run(f"basename $(readlink /sys/bus/pci/devices/{GPU}/driver)").strip()


def test_install_starts_the_units(host):
    assert host.run(f"systemctl is-active {UNITS}").split() == ["active"] * 3
    assert host.run(f"systemctl is-enabled {UNITS}").split() == ["enabled"] * 3
    # The man page check would fail, since this host has no man program.
    assert host.run(f"systemd-analyze verify --man=no {UNITS}") == ""

    as_nobody = "setpriv --reuid=nobody --regid=nogroup"
    assert "dvpnode-view" in host.run(f"{as_nobody} --clear-groups dvpnode get vmclass", 1)
    assert "generic" in host.run(f"{as_nobody} --groups=dvpnode-view dvpnode get vmclass")


def test_reload_refuses_an_unknown_key_and_applies_a_valid_one(host):
    pid = agent_property(host, "MainPID")
    host.run(f"sed -i 's|^import_dirs=|import_dir=|' {CONFIG}")
    host.run("systemctl reload dvpnode", 1)
    until(lambda: re.search(r"import_dir\b", host.run("journalctl --unit=dvpnode")))

    reload_with(host, "s|^import_dir=|import_dirs=|")
    assert agent_property(host, "MainPID") == pid


def test_instance_runs_as_libvirts_user_under_apparmor(host, node):
    pid = int(host.run(f"cat /run/libvirt/qemu/{space.domain()}.pid"))
    assert host.run(f"stat --format=%U /proc/{pid}").strip() == "libvirt-qemu"
    profile = f"libvirt-{virsh('domuuid', space.domain())} (enforce)"
    assert host.run(f"cat /proc/{pid}/attr/current").strip() == profile

    field = f"DVPNODE_UID={space.get('vm/node')['metadata']['uid']}"
    entry = json.loads(host.run(f"journalctl --output=json --lines=1 {field}"))
    assert entry["DVPNODE_OBJECT"] == "VirtualMachine/packaged/node"
    assert entry["_SYSTEMD_UNIT"] == "dvpnode.service"


def test_inspect_passes_every_check_and_bundles_the_journal(host, node):
    report = json.loads(host.run("dvpnode inspect -o json"))
    assert {check["status"] for check in report["checks"]} == {"ok"}, report["checks"]
    host.run("dvpnode inspect --bundle /tmp/bundle.tar.gz")
    assert "is reloaded" in host.run("tar -xOf /tmp/bundle.tar.gz --wildcards '*journal.log'")


def test_confined_vm_supports_disk_hotplug_resize_and_snapshot(host, node):
    space.apply(objects.disk("data"), objects.attachment("data", "node", "data"))
    space.wait("vmbda/data", "Attached")
    space.patch("vd/data", {"spec": {"persistentVolumeClaim": {"size": "96Mi"}}})
    poll_slowly(lambda: space.status("vd/data")["capacity"] == "96Mi")
    space.apply(objects.snapshot("saved", "data"))
    space.wait("vds/saved")


def test_confined_vm_attaches_a_shared_disk_that_libvirt_does_not_label(host, node):
    space.apply(
        objects.storage_class("shared", shared="true"),
        objects.disk("common", storageClassName="shared"),
        objects.attachment("common", "node", "common"),
    )
    space.wait("vmbda/common", "Attached")
    assert space.xml().find("devices/disk/source/seclabel[@model='dac']") is not None


def test_hardened_node_controller_reaches_the_agent_and_an_api_server(host):
    """The host has no route out, so the proxy stands in for a cluster without the manifests."""
    assert host.run("systemctl is-active dvpnode-cluster", 3).strip() == "inactive"
    host.run("systemd-run --unit=proxy dvpnode proxy --kubeconfig /etc/dvpnode/kubeconfig")
    poll_slowly(lambda: host.run("ls /etc/dvpnode").count("kubeconfig"))
    host.run("systemctl start dvpnode-cluster")
    # The node controller requests its Node only after it has the host's name from the agent.
    poll_slowly(lambda: "cannot watch nodes" in host.run("journalctl --unit=dvpnode-cluster"))
    assert "no answer" not in host.run("journalctl --unit=dvpnode-cluster")
    host.run("systemctl stop dvpnode-cluster proxy")


def test_hardened_agent_binds_a_gpu_for_passthrough(host, gpu_vm):
    assert gpu_driver(host) == "vfio-pci"


def test_upgrade_serves_every_request_and_leaves_the_vms_running(host, node, gpu_vm):
    agent, pids = agent_property(host, "MainPID"), qemu_pids(host)
    with ThreadPoolExecutor() as pool:
        upgrade = pool.submit(host.run, "dpkg --install /mnt/next.deb")
        until(lambda: space.get("vm/node") and upgrade.done(), timeout=400, interval=0.2)
        upgrade.result()
    assert agent_property(host, "MainPID") not in (agent, "0")
    assert qemu_pids(host) == pids
    assert "import_dirs=/mnt" in host.run(f"cat {CONFIG}")


def test_reboot_stops_the_guests_gracefully_and_then_applies_each_run_policy(host, node, gpu_vm):
    space.start_blank("off", None, runPolicy="AlwaysOff")
    space.start_blank("manual", None, runPolicy="Manual", bootloader="EFI")
    space.run("start", "manual", "--timeout=300s")
    assert agent_property(host, "NRestarts") == "0"

    host.run("systemd-run --no-block systemctl reboot")
    wait_for_boot(host, 2)
    wait_phases(node="Running", always="Running", manual="Stopped", off="Stopped")
    assert len(qemu_pids(host)) == 2

    before = host.run("journalctl --boot=-1 --unit=dvpnode-guests --unit=libvirt-guests")
    for name in "node", "always", "manual":
        assert f"virtualmachine/{name} -n packaged stopped" in before
    assert "no running guests" in before
    assert "reboot: Power down" in space.log()


def test_purge_keeps_the_disks_and_the_vms(host, node):
    listing = "cd /var/lib/dvpnode && ls dvpnode.db disks images"
    files, pids = host.run(listing), qemu_pids(host)
    host.run("dpkg --purge dvpnode")
    assert host.run(f"systemctl is-active {UNITS}", None).split() == ["inactive"] * 3
    assert (host.run(listing), qemu_pids(host)) == (files, pids)
