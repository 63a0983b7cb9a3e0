"""Restarts and outages of the agent and libvirtd do not affect the VMs."""

import fcntl
import os
import random
import signal
import subprocess

import pytest

from support import objects
from support.api import Watch
from support.command import dvpnode, run, until, virsh
from support.daemons import (
    down,
    frozen,
    kill_qemu_and_see_it_restarted,
    pid_of,
    private_agent,
    restart_agent,
    restart_libvirtd,
    stop_agent,
    write_config,
)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_restarted_agent_resumes_managing_its_vms(space, how):
    space.launch()
    pid, before = space.qemu_pid(), space.get("vm/node")
    restart_agent(how)
    after = space.wait("vm/node", "Running")
    assert space.qemu_pid() == pid
    assert after["status"]["run"]["startedAt"] == before["status"]["run"]["startedAt"]
    kill_qemu_and_see_it_restarted(space)


@pytest.mark.slow
def test_agent_detects_changes_that_happened_while_it_was_down(space):
    space.launch("leased")
    space.launch()
    with down("DVPNODE_PIDFILE"):
        virsh("destroy", space.domain())
        virsh("undefine", space.domain())
        until(lambda: virsh("domifaddr", space.domain("leased")))
    space.wait("instance/leased")
    space.wait_last_stop()
    space.wait("vm/node", "Running")


@pytest.mark.slow
def test_agent_killed_at_any_moment_creates_no_duplicates(space):
    rng = random.Random(1)
    space.apply(objects.instance_class(space.name, disks={"etcdDisk": {"size": "8Mi"}}))
    for number in range(6):
        name = f"node-{number}"
        with Watch(space.path("event?watch=1&sendInitialEvents=false")) as events:
            assert space.call("POST", "instance", objects.instance(name, space.name)).status == 201
            for _ in range(rng.randrange(10)):
                next(events)
        restart_agent()
        space.wait(f"instance/{name}", "Running")
        assert "lastStop" not in space.status(f"vm/{name}")
        assert virsh("list", "--all", "--name").split() == [space.domain(name)]
        space.run("delete", f"instance/{name}", "--wait=false")
        restart_agent()
        space.run("wait", "--for=delete", f"instance/{name}")


def test_agent_waits_for_a_lock_that_the_child_of_a_killed_agent_still_has(tmp_path):
    path, config = tmp_path / "state/lock", write_config(tmp_path, "[network]\nbridge=unused\n")
    path.parent.mkdir()

    def has_opened_the_lock():
        assert agent.poll() is None
        return run("find", f"/proc/{agent.pid}/fd", "-lname", path, status=None).stdout

    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        agent = subprocess.Popen(["dvpnode", "serve", "--config", config])
        until(has_opened_the_lock)
    try:
        until(lambda: dvpnode("get", "sc", "--socket", tmp_path / "socket", status=None).stdout)
    finally:
        stop_agent(agent)


def test_libvirtd_restart_is_survived_and_events_resume(space):
    space.launch()
    pid = space.qemu_pid()
    restart_libvirtd()
    space.launch("witness")
    assert space.qemu_pid() == pid
    kill_qemu_and_see_it_restarted(space)


def test_unreachable_libvirt_does_not_count_as_stopped(space):
    space.launch()
    pid = space.qemu_pid()
    with down("DVPNODE_LIBVIRTD_PIDFILE"):
        restart_agent()
        assert space.wait_state("instance/node", "LibvirtUnreachable")["phase"] == "Running"
        space.launch("late", wait=None)
        assert space.wait_state("instance/late", "LibvirtUnreachable")["phase"] == "Pending"
    space.wait("instance/late", "Running")
    assert space.qemu_pid() == pid and "lastStop" not in space.status("vm/node")


def test_agent_answers_while_libvirtd_hangs(space):
    with frozen(pid_of("DVPNODE_LIBVIRTD_PIDFILE")):
        space.launch(wait=None)
        space.wait_state("instance/node", "Starting")
        space.apply(objects.disk("other"))
        space.wait("vd/other")
    space.wait("instance/node", "Running")


def test_two_agents_cannot_share_a_state_directory_or_a_socket(tmp_path):
    config = write_config(tmp_path, state=os.environ["DVPNODE_STATE_DIR"])
    assert "another agent already uses" in dvpnode("serve", "--config", config, status=1).stderr
    config.write_text(f"[agent]\nstate_dir={tmp_path}/state\n")
    assert "another agent already listens" in dvpnode("serve", "--config", config, status=1).stderr
    dvpnode("get", "vmclass/generic")


def test_full_state_disk_refuses_writes_and_loses_none(space, tmp_path, monkeypatch):
    state = tmp_path / "state"
    state.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", state)
    try:
        with private_agent(tmp_path, monkeypatch, "[network]\nbridge=unused\n"):
            space.apply(objects.secret("kept", key="value"))
            run("dd", "if=/dev/zero", f"of={state}/filler", status=1)
            answer = space.call("POST", "secret", objects.secret("refused", key="x" * 500_000))
            assert answer.status == 500 and "full" in answer.body["message"]
            assert space.names("secret") == ["kept"]
            (state / "filler").unlink()
            space.apply(objects.secret("later", key="value"))
        with private_agent(tmp_path, monkeypatch, "[network]\nbridge=unused\n"):
            assert space.names("secret") == ["kept", "later"]
    finally:
        run("umount", state)
