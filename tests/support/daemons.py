"""The sandbox's agent and libvirtd, and agents that a test starts for itself."""

import contextlib
import http.client
import os
import signal
import subprocess
import uuid
from pathlib import Path

from support.api import call
from support.command import run, until, virsh
from support.objects import DVP

AGENT_TROUBLE = r"Sanitizer|runtime error|^internal error|^supervise: .* status (?!0;|137;)"


def pid_of(variable):
    return int(Path(os.environ[variable]).read_text())


def answers():
    try:
        return call("GET", f"/apis/{DVP}/virtualmachineclasses").status == 200
    except (OSError, http.client.HTTPException):
        return False


def restart_agent(how=signal.SIGKILL):
    pid = pid_of("DVPNODE_PIDFILE")
    os.kill(pid, how)
    until(lambda: pid_of("DVPNODE_PIDFILE") != pid and answers())


def kill_qemu_and_see_it_restarted(space, how=signal.SIGKILL):
    """Returns the VM's status.lastStop."""
    pid = space.qemu_pid()
    os.kill(pid, how)
    stop = space.wait_last_stop()
    space.wait("vm/node", "Running")
    assert space.qemu_pid() != pid
    return stop


def restart_libvirtd():
    pid = pid_of("DVPNODE_LIBVIRTD_PIDFILE")
    os.kill(pid, signal.SIGKILL)
    until(
        lambda: pid_of("DVPNODE_LIBVIRTD_PIDFILE") != pid
        and run("virsh", "list", status=None).returncode == 0
    )


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@contextlib.contextmanager
def down(variable):
    """Kills the daemon, and keeps its supervisor from restarting it until the block ends."""
    pid = pid_of(variable)
    with frozen(parent_of(pid)):
        os.kill(pid, signal.SIGKILL)
        yield
    until(lambda: pid_of(variable) != pid and answers())


def write_config(directory, settings="", state=None):
    config = directory / "dvpnode.conf"
    config.write_text(
        f"[agent]\nsocket={directory}/socket\nstate_dir={state or directory / 'state'}\n"
        f"[images]\nimport_dirs={os.environ['DVPNODE_IMPORT_DIR']}\n"
        f"[host]\ncpu_overcommit=100\n{settings}"
    )
    return config


def has_sigterm_pending(pid):
    pending = Path(f"/proc/{pid}/status").read_text().partition("ShdPnd:")[2].split()[0]
    return int(pending, 16) >> (signal.SIGTERM - 1) & 1


def stop_agent(agent):
    agent.terminate()
    try:
        assert agent.wait(30) == 0
    except subprocess.TimeoutExpired:
        # umockdev 0.17 saves every thread's signal mask in one variable, so all of the agent's
        # threads can end up with the mask of GLib's worker thread, which blocks every signal.
        assert "umockdev-run" in agent.args
        child = int(run("pgrep", "--parent", agent.pid).stdout)
        assert has_sigterm_pending(child)
        os.kill(child, signal.SIGKILL)
        agent.wait(30)


@contextlib.contextmanager
def private_agent(directory, monkeypatch, settings, wrapper=()):
    """Starts an agent that serves all of the test's commands and API calls until the block ends."""
    config = write_config(directory, settings)
    agent = subprocess.Popen([*wrapper, "dvpnode", "serve", "--config", config])
    try:
        with monkeypatch.context() as patch:
            patch.setenv("DVPNODE_SOCKET", str(directory / "socket"))
            patch.setenv("DVPNODE_STATE_DIR", str(directory / "state"))
            until(answers, interval=0.01)
            yield agent
    finally:
        stop_agent(agent)


def remove_network(name):
    virsh("net-destroy", name)
    virsh("net-undefine", name)


def allocatable_for(millicpu):
    """Returns settings that make this much CPU allocatable to VMs."""
    return f"[host]\ncpu_overcommit=1\nreserved_cpu={os.cpu_count() * 1000 - millicpu}m\n"


def after_host_reboot(directory):
    """Returns a command prefix that gives the agent a new boot ID, as after a host reboot."""
    boot_id = directory / "boot_id"
    boot_id.write_text(f"{uuid.uuid4()}\n")
    script = 'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"'
    return "unshare", "--mount", "sh", "-c", script, boot_id
