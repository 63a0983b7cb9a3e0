import pytest

from support import objects
from support.command import until, virsh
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


@pytest.mark.parametrize(
    "policy, verb", [("AlwaysOn", "stop"), ("AlwaysOff", "start"), ("AlwaysOff", "restart")]
)
def test_operation_that_the_policy_forbids_is_refused(space, policy, verb):
    space.start_blank(runPolicy=policy, wait=None)
    assert f"is {policy}, which forbids" in space.run(verb, "node", status=1).stderr
    assert "operation" not in space.status("vm/node")


def test_operation_fails_for_a_missing_or_paused_vm(space):
    assert "not found" in space.run("start", "absent", status=1).stderr
    space.apply(objects.operation("lost", "absent", "Start"))
    assert "does not exist" in wait_phase(space, "lost", "Failed")["summary"]["message"]

    paused = objects.with_metadata(
        objects.machine("a", "b"), annotations={"dvpnode.io/paused": "true"}
    )
    space.apply(paused)
    assert "is paused" in space.run("stop", "a", status=1).stderr
    space.patch("vm/a", {"metadata": {"annotations": None}})


def test_blocked_start_reports_the_cause_and_completes_later(space):
    space.apply(
        objects.machine("node", "node", runPolicy="Manual", terminationGracePeriodSeconds=0)
    )
    space.apply(objects.operation("early", "node", "Start"))
    space.wait_message("vmop/early", "virtualdisk/node does not exist")
    space.apply(objects.disk("node"))
    wait_phase(space, "early", "Completed")


def test_finished_operations_and_old_events_expire(own_host):
    with own_host("[agent]\nkeep_events=1\nkeep_operations=1\n") as space:
        space.start_blank()
        space.apply(objects.machine("stuck", "absent", runPolicy="Manual"))
        space.apply(objects.operation("open", "stuck", "Start"))
        space.run("stop", "node")
        until(lambda: space.names("vmop") == ["open"] and space.names("event") == [])
