from support import objects
from support.command import virsh
from support.daemons import restart_agent


def wait_phase(space, name, phase):
    space.run("wait", f"--for=jsonpath={{.status.phase}}={phase}", f"vmop/{name}")
    return space.status(f"vmop/{name}")


def test_manual_start_restart_and_stop(space):
    space.start_blank(runPolicy="Manual", wait=None)
    assert space.run("start", "node").stdout == "virtualmachine/node started\n"
    pid = space.qemu_pid()
    space.run("start", "vm/node")
    assert space.qemu_pid() == pid

    assert space.run("restart", "node").stderr == ""
    assert space.qemu_pid() != pid
    for _ in range(2):
        assert space.run("stop", "node").stdout == "virtualmachine/node stopped\n"
    status = space.status("vm/node")
    assert status["phase"] == "Stopped" and "allocated" not in status
    assert {each["status"]["phase"] for each in space.get("vmop")["items"]} == {"Completed"}


def test_stop_waits_out_the_grace_period_unless_it_is_forced(space):
    space.start_blank(terminationGracePeriodSeconds=3600)
    space.apply(objects.operation("gentle", "node", "Stop"))
    space.wait_state("vm/node", "Stopping")
    restart_agent()
    assert "timed out" in space.run("stop", "node", "--timeout=1s", status=1).stderr
    assert virsh("domstate", space.domain()) == "running"

    space.run("stop", "node", "--force")
    assert virsh("domstate", space.domain()) == "shut off"
    assert space.status("vm/node")["lastStop"]["reason"] == "Requested"
    wait_phase(space, "gentle", "Superseded")


def test_command_fails_if_the_operation_does(space):
    assert "not found" in space.run("start", "absent", status=1).stderr
    space.start_blank(runPolicy="AlwaysOff", wait=None)
    assert "is AlwaysOff, which forbids" in space.run("start", "node", status=1).stderr
    assert "operation" not in space.status("vm/node")
