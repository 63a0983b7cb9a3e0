"""scale, rollout and annotate, against a mock agent."""

import pytest

from support import objects
from support.command import REPO, dvpnode, until
from support.mock_agent import MockAgent

EXAMPLE = REPO / "examples/group.yaml"
LABEL = "dvpinstancegroup/workers"
FOLLOW = "rollout", "status", "workers"
WAIT = "wait", "--for=condition=Complete", "group/workers"


def set_status(agent, phase, message="all is well", ready=3, tip=None, **more):
    with agent.lock:
        agent.group["status"] = {
            "phase": phase,
            "observedGeneration": 1,
            "classGeneration": 1,
            "readyReplicas": ready,
            "updatedReplicas": 2,
            "summary": {"message": message, **({"tip": tip} if tip else {})},
            "conditions": [{"type": "Complete", "status": str(phase == "Ready")}],
            **more,
        }


def add_class(agent, name, generation):
    added = agent.add("DVPInstanceClass", name)
    added["metadata"]["generation"] = generation
    return added


def keeps_waiting(agent, process):
    """Returns whether the process still waits after it has seen the current objects."""
    watch_count = len(agent.watched)
    until(lambda: len(agent.watched) > watch_count + 2 or process.poll() is not None)
    return process.poll() is None


@pytest.fixture
def agent(tmp_path):
    with MockAgent(tmp_path / "socket") as mock:
        spec = {"replicas": 3, "template": {"spec": {"instanceClassName": "worker"}}}
        mock.group = mock.add("DVPInstanceGroup", "workers", "default", spec)
        mock.group["metadata"]["generation"] = 1
        mock.worker = add_class(mock, "worker", 1)
        set_status(mock, "Ready")
        yield mock


@pytest.mark.parametrize(
    "line, advice",
    [
        ("scale workers", "--replicas"),
        ("scale workers --replicas -1", "number of instances"),
        ("scale workers --replicas 0x10", "number of instances"),
        ("scale workers --replicas=", "number of instances"),
        ("scale workers --replicas 1 --current-replicas x", "--current-replicas"),
        ("scale --replicas 1", "give a name"),
        ("scale group --replicas 1", "give a name"),
        ("scale workers --all --replicas 1", "cannot be combined with"),
        ("scale deployment workers --replicas 1", "is not a kind"),
        ("scale vm/a --replicas 1", "VirtualMachine cannot be scaled"),
        ("scale vm --all --replicas 1", "VirtualMachine cannot be scaled"),
        ("scale group/workers instance/a --replicas 1", "DVPInstance cannot be scaled"),
        ("rollout", "status, pause or resume"),
        ("rollout workers", "status, pause or resume"),
        ("rollout undo workers", "revert its class"),
        ("rollout status", "give a name"),
        ("rollout status vm/a", "has no rollout"),
        ("rollout status workers --timeout 5", "90s"),
        ("rollout status workers --watch=no", "true or false"),
        ("rollout status workers --dry-run", "for pause and resume"),
        ("rollout pause workers --timeout 5s", "for status"),
        ("annotate vm/a", "KEY=VALUE"),
        ("annotate a=b", "name a kind"),
        ("annotate vm a=b", "--all"),
        ("annotate vm/a a=b vm/b", "objects first"),
        ("annotate vm/a a=b a-", "twice"),
        ("annotate vm/a a/b/c=d", "a/b/c"),
        ("annotate vm/a a=\udcff", "UTF-8"),
        ("annotate vm/a a=b --overwrite=yes", "true or false"),
    ],
)
def test_usage_error_exits_with_2_and_advice(tmp_path, line, advice):
    result = dvpnode(*line.split(), "--socket", tmp_path / "none", status=2)
    assert advice in result.stderr and result.stdout == ""


def test_scale_takes_each_way_to_name_a_group(agent):
    ways = ["workers"], ["group/workers"], ["groups", "workers"], [LABEL], ["-f", EXAMPLE]
    for count, words in enumerate(ways):
        assert agent.run("scale", *words, f"--replicas={count}").stdout == f"{LABEL} scaled\n"
        assert agent.group["spec"]["replicas"] == count
    assert "not found" in agent.run("scale", "workers", "-nother", "--replicas=1", status=1).stderr
    error = agent.run("scale", "-f", REPO / "examples/worker.yaml", "--replicas=1", status=1).stderr
    assert "no DVPInstanceGroup" in error


def test_group_may_have_the_name_of_a_kind(agent):
    peers = agent.add("DVPInstanceGroup", "peers", "default")
    agent.run("scale", "peers", "--replicas", "010")
    assert peers["spec"]["replicas"] == 10


def test_precondition_survives_a_status_change_but_not_a_size_change(agent):
    agent.conflicts = 2
    agent.run("scale", "workers", "--current-replicas=3", "--replicas=4")
    assert (agent.group["spec"]["replicas"], agent.conflicts) == (4, 0)

    agent.conflicts, agent.on_conflict = 1, lambda group: group["spec"].update(replicas=7)
    error = agent.run("scale", "workers", "--current-replicas=4", "--replicas=0", status=1).stderr
    assert "its replicas are 7" in error and agent.group["spec"]["replicas"] == 7


def test_pause_and_resume_report_when_nothing_changes(agent):
    for action, outcome, rollout in (
        ("pause", "paused", {"paused": True}),
        ("pause", "is already paused", {"paused": True}),
        ("resume", "resumed", {}),
        ("resume", "is not paused", {}),
    ):
        result = agent.run("rollout", action, "workers")
        assert (result.stdout, result.stderr) == (f"{LABEL} {outcome}\n", "")
        assert agent.group["spec"]["rollout"] == rollout
    agent.run("annotate", "group/workers", "dvpnode.io/paused=true")
    assert "dvpnode.io/paused-" in agent.run("rollout", "resume", "workers").stderr


def test_status_prints_each_change_once_and_waits_in_every_other_phase(agent):
    set_status(agent, "Rolling", "one \x1b[2Jrolls", ready=2)
    with agent.start(*FOLLOW) as process:
        line = process.stdout.readline()
        assert line.startswith(f"{LABEL}: 2 up to date, 2 ready, 3 wanted: one ")
        assert "\x1b" not in line
        for phase in "Pending", "Scaling", "Waiting", "Paused", "Degraded":
            set_status(agent, phase, f"it is {phase}", tip="Do this.")
            assert process.stdout.readline().endswith(f"3 wanted: it is {phase}. Do this.\n")
        assert keeps_waiting(agent, process)
        set_status(agent, "Ready")
        assert process.stdout.read().count("\n") == 1 and process.wait(30) == 0


@pytest.mark.parametrize(
    "phase, flag, status, part",
    [
        ("Halted", "--watch", 1, "has halted: it is stuck. Do this."),
        ("Halted", "--watch=false", 1, "has halted: it is stuck. Do this."),
        ("Waiting", "--timeout=300ms", 1, f"timed out waiting for {LABEL}: it is stuck. Do this."),
        ("Waiting", "-w=false", 0, ""),
        ("Ready", "-w", 0, ""),
    ],
)
def test_status_ends_with_the_cause_and_the_tip(agent, phase, flag, status, part):
    set_status(agent, phase, "it is stuck", tip="Do this.")
    result = agent.run("rollout", "status", flag, "workers", status=status)
    assert part in result.stderr and result.stdout.count("it is stuck") == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda agent: agent.objects.remove(agent.group),
        lambda agent: agent.group["metadata"].update(uid="another"),
        lambda agent: agent.group["metadata"].update(deletionTimestamp="2026-01-01T00:00:00Z"),
    ],
    ids=["gone", "replaced", "going"],
)
def test_status_fails_when_the_group_is_deleted(agent, change):
    set_status(agent, "Rolling")
    with agent.start(*FOLLOW, "--timeout=0") as process:
        assert keeps_waiting(agent, process)
        with agent.lock:
            change(agent)
        assert process.wait(30) == 1 and "deleted" in process.stderr.read()
    assert "not found" in agent.run("rollout", "status", "absent", status=1).stderr


@pytest.mark.parametrize("words, phase", [(FOLLOW, "Ready"), (FOLLOW, "Halted"), (WAIT, "Ready")])
@pytest.mark.parametrize(
    "edited, field", [("group", "observedGeneration"), ("worker", "classGeneration")]
)
def test_status_from_before_an_edit_is_not_trusted(agent, words, phase, edited, field):
    set_status(agent, phase)
    getattr(agent, edited)["metadata"]["generation"] = 2
    with agent.start(*words) as process:
        assert keeps_waiting(agent, process)
        set_status(agent, "Ready", **{field: 2})
        assert process.wait(30) == 0


@pytest.mark.parametrize("words", [FOLLOW, WAIT])
@pytest.mark.parametrize("successor", ["other", "worker", "absent"])
def test_generation_of_a_class_that_is_no_longer_used_is_not_waited_for(agent, words, successor):
    agent.worker["metadata"]["generation"] = 9
    with agent.start(*words) as process:
        assert keeps_waiting(agent, process)
        with agent.lock:
            add_class(agent, "other", 1)
            if successor == "worker":
                agent.worker["metadata"].update(uid="new", generation=1)
            agent.group["spec"]["template"]["spec"]["instanceClassName"] = successor
        assert process.wait(30) == 0


def test_annotate_replaces_a_value_only_with_overwrite(agent):
    def annotate(*words, **options):
        return agent.run("annotate", "class", "worker", *words, **options)

    agent.conflicts = 1
    assert annotate("a=1", "x.io/b=c=d-", "e=").stdout == "dvpinstanceclass/worker annotated\n"
    annotate("a=1")
    for flags in [], ["--overwrite=false"]:
        assert "add --overwrite" in annotate("new=1", "a=2", *flags, status=1).stderr
    assert agent.worker["metadata"]["annotations"] == {"a": "1", "x.io/b": "c=d-", "e": ""}
    annotate("--overwrite", "a=2", "e-")
    annotate("x.io/b-", "absent-")
    assert agent.worker["metadata"]["annotations"] == {"a": "2"}


def test_annotate_keeps_a_concurrently_set_value_and_continues_with_other_objects(agent):
    agent.conflicts = 1
    agent.on_conflict = lambda found: found["metadata"].update(annotations={"a": "theirs"})
    result = agent.run("annotate", "class/worker", "group/workers", "a=mine", status=1)
    assert '"theirs"' in result.stderr and result.stdout == f"{LABEL} annotated\n"
    assert agent.worker["metadata"]["annotations"] == {"a": "theirs"}


def test_render_of_a_group_is_that_of_its_first_instance():
    def group(name):
        spec = {"template": {"spec": {"instanceClassName": "b"}}}
        return objects.make("dvpnode.io/v1alpha1", "DVPInstanceGroup", name, spec=spec)

    classes = [objects.instance_class("a"), objects.instance_class("b", cores=2)]
    alone = dvpnode("render", documents=[*classes, objects.instance("pool-0", "b")]).stdout
    assert dvpnode("render", documents=[*classes, group("pool")]).stdout == alone
    error = dvpnode("render", documents=[*classes, group("x"), group("y")], status=1).stderr
    assert "2 groups" in error
