"""migrate, drain, cordon and uncordon, in situations that are hard to create on real hosts."""

import os
import signal
import termios

import pytest

from support.command import dvpnode, until
from support.mock_agent import OPERATION, MockAgent, read_until

MIGRATION = {"target": "there", "live": True, "downtimeMilliseconds": 42}
COMPLETED = {"phase": "Completed", "finishedAt": "now", "migration": MIGRATION}
GPUS = {"reason": "GPUsAttached", "message": "it has a GPU"}
FULL = {"reason": "NoSpace", "message": "no \x1b[2Jroom", "host": "there"}
BUSY = {"reason": "Busy", "message": "it waits for a turn", "transient": True}
OTHER_TAINT = {"key": "other", "effect": "NoSchedule"}
DRAINED = {"key": "dvpnode.io/drained", "effect": "NoExecute"}


@pytest.fixture
def agent(tmp_path):
    """A mock agent whose operations succeed at once, except for VMs in `blockers` or `slow`."""

    def operate(operation, dry_run):
        name = operation["spec"]["virtualMachineName"]
        blockers = mock.blockers.get(name, [])
        refused = any(each != BUSY for each in blockers)
        if dry_run:
            return {"obstacles": blockers, "migration": {} if refused else MIGRATION}
        if refused:
            return {"phase": "Failed", "finishedAt": "now", "obstacles": blockers}
        if name in mock.slow:
            return {"phase": "InProgress", "summary": {"message": "it is being sent"}}
        mock.objects.remove(mock.find("VirtualMachine", name)[0])
        return COMPLETED

    def evict(host):
        for vm in mock.find("VirtualMachine"):
            if DRAINED in host["spec"].get("taints", []) and "tolerations" not in vm["spec"]:
                vm["status"] = {"phase": "Pending"}

    with MockAgent(tmp_path / "socket") as mock:
        mock.blockers, mock.slow, mock.on_operation, mock.on_patch = {}, set(), operate, evict
        mock.add("VirtualMachineClass", "generic")
        yield mock


def add_vm(agent, name, *blockers, namespace="default", **spec):
    agent.blockers[name] = list(blockers)
    spec = {"virtualMachineClassName": "generic", **spec}
    return agent.add("VirtualMachine", name, namespace, spec, {"phase": "Running", "run": {}})


@pytest.mark.parametrize(
    "line, advice",
    [
        ("migrate", "name of a virtual machine"),
        ("migrate a b", "one virtual machine"),
        ("migrate a --force --safe", "only one of"),
        ("migrate a --cancel --dry-run", "cannot be combined with"),
        ("migrate a --to b:9467", "name of a peer"),
        ("migrate a --timeout 5", "90s"),
        ("drain host-a", "no argument"),
        ("drain --to a/b", "name of a peer"),
        ("cordon host-a", "no argument"),
        ("peer", "add HOST[:PORT]"),
        ("peer remove", "remove NAME"),
        ("peer fence a/b", "name of a peer"),
        ("peer list --yes", "is for fence"),
        ("peer add fd00::2", "[fd00::2]"),
        ("peer add a:65536", "HOST[:PORT]"),
        ("peer add user@a/b", "HOST[:PORT]"),
        ("peer add a --fingerprint abc", "64 hexadecimal"),
    ],
)
def test_usage_error_exits_with_2_and_advice(line, advice, tmp_path):
    result = dvpnode(*line.split(), "--socket", tmp_path / "none", status=2)
    assert advice in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    "line, offered",
    [("migrate", "a"), ("drain --to", "there"), ("peer fence", "there"), ("peer add", "")],
)
def test_completion_offers_vms_and_peers(agent, line, offered):
    add_vm(agent, "a")
    agent.add("Peer", "there")
    words = ["--socket", agent.server_address, *line.split(), ""]
    assert dvpnode("__complete", len(words), *words).stdout.split()[:1] == offered.split()


@pytest.mark.parametrize("flags, force", [((), None), (("--force",), True), (("--safe",), False)])
def test_migrate_names_the_target_and_the_downtime(agent, flags, force):
    add_vm(agent, "a")
    output = agent.run("migrate", "a", "--to", "there", *flags).stdout
    assert output == "virtualmachine/a moved to there, with a downtime of 42 ms\n"
    spec = agent.find(OPERATION)[0]["spec"]
    assert spec.get("force") is force
    assert spec["migrate"] == {"nodeSelector": {"kubernetes.io/hostname": "there"}}


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_migrate_lists_every_blocker_as_text(agent, flags):
    add_vm(agent, "a", GPUS, FULL)
    result = agent.run("migrate", "a", *flags, status=1)
    _, own, theirs = (result.stdout + result.stderr).splitlines()
    assert own == "  this host: it has a GPU (GPUsAttached)"
    assert theirs.startswith("  there: no ") and "\x1b" not in theirs


def test_migrate_shows_progress_and_an_unknown_owner(agent):
    add_vm(agent, "a")
    speed = {"bytesPerSecond": 100 << 20, "throttlePercent": 30}
    status = {"phase": "InProgress", "progress": "42.0%", "migration": speed}
    agent.on_operation = lambda *_: status
    master, slave = os.openpty()
    termios.tcsetwinsize(slave, (24, 80))
    with agent.start("migrate", "a", stderr=slave, env={**os.environ, "TERM": "xterm"}):
        read_until(master, "42.0% 100.0MiB/s, throttle 30%")
        with agent.lock:
            speed["diskWriteLimitBytesPerSecond"] = 40 << 20
        read_until(master, "throttle 30%, writes limited")
        with agent.lock:
            status["summary"] = {"state": "OwnerUnknown", "message": "in doubt", "tip": "Fence."}
        read_until(master, "waiting: in doubt. Fence.")
    os.close(master)
    os.close(slave)


def test_wait_draws_a_bar_for_a_snapshot_as_for_a_migration(agent):
    status = {"phase": "InProgress", "progress": "42.0%"}
    agent.add("VirtualDiskSnapshot", "copy", "default", status=status)
    master, slave = os.openpty()
    termios.tcsetwinsize(slave, (24, 80))
    words = "wait", "--for=condition=Ready", "virtualdisksnapshot/copy"
    with agent.start(*words, stderr=slave, env={**os.environ, "TERM": "xterm"}):
        assert "copy [##########  " in read_until(master, "42.0%")
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize(
    "moved, status, outcome", [(False, 0, "stays"), (True, 1, "already moved")]
)
def test_cancel_reports_whether_the_vm_moved(agent, moved, status, outcome):
    vm = add_vm(agent, "a")
    agent.slow.add("a")
    agent.run("migrate", "a", "--wait=false")
    start = agent.add(OPERATION, "start", "default", {"type": "Start", "virtualMachineName": "a"})
    if moved:
        vm["metadata"]["deletionTimestamp"] = "now"
    assert outcome in agent.run("migrate", "a", "--cancel", status=status).stdout
    assert agent.find(OPERATION) == [start]


def test_timeout_does_not_cancel(agent):
    add_vm(agent, "a")
    agent.slow.add("a")
    assert "--cancel" in agent.run("migrate", "a", "--timeout=0", status=1).stderr
    assert agent.find(OPERATION)


@pytest.mark.parametrize("line", ["migrate a", "drain"])
def test_ctrl_c_cancels(agent, line):
    add_vm(agent, "a")
    agent.slow.add("a")
    with agent.start(*line.split()) as process:
        until(lambda: agent.watched)
        process.send_signal(signal.SIGINT)
        assert "virtualmachine/a stays" in process.communicate(timeout=60)[0]
    assert process.returncode == 1 and not agent.find(OPERATION)


def test_second_ctrl_c_exits_at_once(agent):
    add_vm(agent, "a")
    agent.slow.add("a")
    deleted = []
    agent.on_delete = deleted.append
    with agent.start("migrate", "a") as process:
        until(lambda: agent.watched)
        process.send_signal(signal.SIGINT)
        until(lambda: deleted)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def test_drain_dry_run_changes_nothing(agent):
    add_vm(agent, "a", BUSY)
    add_vm(agent, "b", GPUS, FULL, namespace="team")
    add_vm(agent, "c", FULL)
    add_vm(agent, "d")["metadata"]["deletionTimestamp"] = "now"
    before = repr(agent.objects)
    rows = agent.run("drain", "--dry-run", "--stop").stdout.splitlines()[1:]
    assert [row.split()[:4] for row in rows] == [
        ["default", "a", "move", "there"],
        ["team", "b", "stop", "-"],
        ["default", "c", "fail", "-"],
    ]
    assert repr(agent.objects) == before


def test_drain_stops_vms_only_when_asked_and_uncordon_undoes_it(agent):
    agent.host["spec"]["taints"] = [OTHER_TAINT]
    add_vm(agent, "a", BUSY)
    add_vm(agent, "b", GPUS, namespace="team")
    assert agent.run("drain", status=1).stdout.splitlines() == [
        "host/here cordoned",
        "virtualmachine/b -n team stays: it has a GPU (GPUsAttached)",
        "virtualmachine/a moved to there, with a downtime of 42 ms",
    ]
    assert agent.host["spec"] == {"unschedulable": True, "taints": [OTHER_TAINT]}

    agent.conflicts = 3
    assert agent.run("drain", "--stop").stdout.endswith("team stopped\nhost/here drained\n")
    assert agent.host["spec"]["taints"] == [OTHER_TAINT, DRAINED]
    agent.run("uncordon")
    assert agent.host["spec"] == {"taints": [OTHER_TAINT]}


def test_drain_stops_nothing_after_a_failure_or_for_a_misspelt_peer(agent):
    add_vm(agent, "a", FULL)
    add_vm(agent, "b", GPUS)
    assert "not a peer" in agent.run("drain", "--stop", "--to", "ther", status=1).stderr
    assert agent.host["spec"] == {}
    assert "virtualmachine/a failed: there: " in agent.run("drain", "--stop", status=1).stdout
    assert agent.host["spec"] == {"unschedulable": True}


@pytest.mark.parametrize("holder", ["VirtualMachine", "VirtualMachineClass"])
def test_drain_names_a_vm_that_tolerates_the_taint(agent, holder):
    add_vm(agent, "a", GPUS)
    agent.find(holder)[0]["spec"]["tolerations"] = [{"operator": "Exists"}]
    assert "a is left running: it tolerates" in agent.run("drain", "--stop", status=1).stdout


def test_drain_waits_for_outgoing_vms_and_moves_incoming_ones(agent):
    outgoing = add_vm(agent, "a")
    theirs = agent.add(OPERATION, "op", "default", {"type": "Migrate", "virtualMachineName": "a"})
    spec = {"namespace": "default", "virtualMachineName": "b"}
    incoming = agent.add("Migration", "arrival", None, spec, {"step": "Receiving"})
    with agent.start("drain") as process:
        until(lambda: "op" in agent.watched)
        with agent.lock:
            agent.objects.remove(outgoing)
            theirs["status"] = COMPLETED
        until(lambda: "arrival" in agent.watched)
        with agent.lock:
            add_vm(agent, "b")
            incoming["status"]["step"] = "Arrived"
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 0 and "/a moved" in output and "/b moved" in output
    assert len(agent.find(OPERATION)) == 2
