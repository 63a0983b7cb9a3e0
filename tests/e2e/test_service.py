"""The agent's systemd integration, with the tests acting as systemd."""

import configparser
import contextlib
import re
import signal
import socket
import subprocess

import pytest

from support import objects
from support.api import call
from support.command import BUILD, REPO, dvpnode, run, until
from support.daemons import after_host_reboot, private_agent, remove_network, write_config

NETWORK = "[network]\nname=service\nsubnet=10.81.0.0/24\n"
SHIPPED_CONFIG = REPO / "systemd/dvpnode.conf"


@pytest.fixture
def network():
    yield NETWORK
    until(lambda: "service" in run("virsh", "net-list", "--name").stdout)
    remove_network("service")


@pytest.fixture
def notifications(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind(str(tmp_path / "notify"))
        inbox.settimeout(60)
        yield iter(lambda: inbox.recv(4096).decode(), None)


@contextlib.contextmanager
def listening(path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        yield listener


def activated(listener, config):
    """Starts the agent and passes it the socket, as systemd's socket activation does."""
    script = 'LISTEN_FDS=1 LISTEN_PID=$$ exec dvpnode serve --config "$0" 3<&0 </dev/null'
    return subprocess.Popen(["sh", "-c", script, config], stdin=listener, stderr=subprocess.PIPE)


def allocatable_cpu():
    return call("GET", "/apis/dvpnode.io/v1alpha1/hosts").body["items"][0]["status"]["allocatable"]


def test_agent_notifies_systemd_of_its_state(tmp_path, monkeypatch, network, notifications):
    wrapper = "env", f"NOTIFY_SOCKET={tmp_path}/notify", "WATCHDOG_USEC=600000"
    others = (each for each in notifications if each != "WATCHDOG=1")
    with private_agent(tmp_path, monkeypatch, network, wrapper) as agent:
        assert [next(notifications) for _ in range(3)] == ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]
        agent.send_signal(signal.SIGHUP)
        assert [next(others), next(others)] == ["RELOADING=1", "READY=1"]
        agent.terminate()
        assert next(others) == "STOPPING=1"


def test_request_that_arrives_between_two_agents_is_served(tmp_path, monkeypatch, network):
    config = write_config(tmp_path, network)
    monkeypatch.setenv("DVPNODE_SOCKET", str(tmp_path / "socket"))
    with listening(tmp_path / "socket") as listener:
        for name in "first", "second":
            with socket.socket(socket.AF_UNIX) as early:
                early.connect(str(tmp_path / "socket"))
                early.sendall(b"GET /api/v1/secrets HTTP/1.0\r\n\r\n")
                with activated(listener, config) as agent:
                    try:
                        answer = early.makefile().read()
                        dvpnode("apply", documents=[objects.secret(name)])
                        until(lambda: "service" in run("virsh", "net-list", "--name").stdout)
                    finally:
                        agent.terminate()
                assert agent.returncode == 0
    assert " 200 " in answer and '"first"' in answer


def test_socket_other_than_the_configured_one_is_refused(tmp_path):
    with listening(tmp_path / "other") as listener:
        agent = activated(listener, write_config(tmp_path))
        assert b"make [agent] socket and ListenStream" in agent.communicate(timeout=60)[1]
    assert agent.returncode == 1


def test_reload_applies_what_it_can_and_survives_a_bad_file(tmp_path, monkeypatch, network):
    log_file = tmp_path / "log"
    logging = "sh", "-c", 'exec "$@" 2>"$0"', log_file

    def reload(settings, answer):
        write_config(tmp_path, network + settings)
        start = len(log_file.read_text())
        agent.send_signal(signal.SIGHUP)
        until(lambda: answer in log_file.read_text()[start:])
        return log_file.read_text()[start:]

    with private_agent(tmp_path, monkeypatch, network, logging) as agent:
        before = until(allocatable_cpu)
        log = reload("[host]\ncpu_overcommit=7\n[network]\nname=other\n", "is reloaded")
        assert "[network] name requires a restart" in log
        after = until(lambda: (now := allocatable_cpu()) != before and now)

        log = reload("[host]\n\ncpu_overcomit=9\n", "stay as they were")
        assert re.search(r"dvpnode\.conf:13: .*cpu_overcomit", log)
        assert allocatable_cpu() == after

        dvpnode("apply", documents=[objects.storage_class("fast", folder="fast")])
        until(lambda: "no directory named fast" in dvpnode("describe", "sc/fast").stdout)
        (tmp_path / "fast").mkdir()
        reload(f"[storage-folders]\nfast={tmp_path}/fast\n", "is reloaded")
        dvpnode("wait", "--for=condition=Ready", "sc/fast")


def test_shipped_configuration_has_every_setting_and_works_uncommented(tmp_path):
    uncommented = tmp_path / "dvpnode.conf"
    uncommented.write_text(re.sub(r"(?m)^#(?=\w+=)", "", SHIPPED_CONFIG.read_text()))
    for config in SHIPPED_CONFIG, uncommented:
        dvpnode("serve", "--check", "--config", config)

    shipped = configparser.ConfigParser()
    shipped.read(uncommented)
    uncommented.write_text("[nothing-like-it]\nat_all=1\n")
    error = dvpnode("serve", "--check", "--config", uncommented, status=1).stderr
    assert set(re.findall(r"\[(\S+)\] (\w+)", error.partition("use one of")[2])) == {
        (group, key) for group in shipped.sections() for key in list(shipped[group]) or ["NAME"]
    }


@pytest.mark.parametrize(
    "unit", ["dvpnode.service", "dvpnode-guests.service", "dvpnode-cluster.service"]
)
def test_units_are_hardened(unit):
    run("systemd-analyze", "security", "--offline=true", "--threshold=40", BUILD / "systemd" / unit)


def test_shutdown_stops_every_vm_and_is_not_a_manual_stop(own_host, tmp_path):
    with own_host() as space:
        space.start_blank("always", runPolicy="AlwaysOn")
        space.start_blank("unless", runPolicy="AlwaysOnUnlessStoppedManually")
        assert dvpnode("shutdown").stdout.count(" stopped\n") == 2
        assert run("virsh", "list", "--name").stdout.strip() == ""

    with own_host() as space:
        space.start_blank("late", wait=None)
        for name in "always", "unless", "late":
            assert "--cancel" in space.wait_state(f"vm/{name}", "HostShutdown")["summary"]["tip"]
        space.run("delete", "vm/late")
        assert "typo.conf" in dvpnode("shutdown", "--config", "typo.conf", status=1).stderr
        dvpnode("shutdown", "--cancel")
        for name in "always", "unless":
            space.wait(f"vm/{name}", "Running")
        run(
            "env",
            "--unset=DVPNODE_SOCKET",
            "dvpnode",
            "shutdown",
            "--config",
            tmp_path / "dvpnode.conf",
        )
        assert run("virsh", "list", "--name").stdout.strip() == ""

    with own_host(wrapper=after_host_reboot(tmp_path)) as space:
        for name in "always", "unless":
            space.wait(f"vm/{name}", "Running")
