"""A group's disruption rules: windows, approval and the drain hook."""

from support.command import until
from support.groups import (
    APPROVED,
    DRAIN_REQUESTED,
    DRAINED,
    Group,
    History,
    entry,
    is_ready,
    moment,
    now,
    open_window,
    window,
)


def user_data(word):
    return {
        "userData": f"#!/bin/sh\necho tiny: {word}={{{{ instance.name }}}}/{{{{instance.index}}}}"
    }


def disruption_annotations(group, name):
    return group.annotations(name).keys() & {APPROVED, DRAIN_REQUESTED, DRAINED}


def test_change_restarts_a_guest_once_when_all_rules_allow_it(space):
    group, (closed, opens) = Group(space), window(30)
    rules = {"approvalMode": "Manual", "windows": [closed], "drain": {"timeoutSeconds": 3600}}
    group.apply_class()
    group.create(1, template={"cloudInit": user_data("first")}, disruptions=rules)
    group.wait_ready(boots=1)
    assert space.report("pool-0")["first"] == ["pool-0/0"]
    qemus, history = group.qemus(), History(group)

    space.edit_class(memory={"size": "144Mi"})
    group.wait_for(lambda status: entry(status, "pool-0").get("step") == "Update")
    group.annotate("pool-0", APPROVED)
    status = group.wait_state("WaitingForWindow")
    assert moment(entry(status, "pool-0")["until"]) == opens
    assert disruption_annotations(group, "pool-0") == {APPROVED}

    group.edit(disruptions={"windows": [closed, open_window()]})
    status = group.wait_state("Draining")
    assert entry(status, "pool-0")["until"] == group.annotations("pool-0")[DRAIN_REQUESTED]
    assert group.qemus() == qemus and history.outages() == []

    group.annotate("pool-0", DRAINED)
    group.wait_ready(boots=1)
    assert space.report("pool-0", boot=2)["first"] == ["pool-0/0"]
    until(lambda: not disruption_annotations(group, "pool-0"))
    assert history.outages() == ["pool-0"]
    # The request must stay until the instance is ready, or the controller would uncordon too early.
    down = [each["pool-0"] for each in history.states if not is_ready(each["pool-0"])]
    assert all(DRAIN_REQUESTED in each["metadata"]["annotations"] for each in down)

    qemus = group.qemus()
    space.edit_class(memory={"size": "160Mi"})
    assert group.wait_state("WaitingForApproval", "pool-0")["phase"] == "Waiting"
    assert group.qemus() == qemus and not disruption_annotations(group, "pool-0")


def test_closed_window_blocks_scaling_down_but_not_up(space):
    group, (closed, opens) = Group(space), window(30)
    group.start_blank(0, disruptions={"windows": [window(60)[0], closed]})
    group.edit(replicas=1)
    group.wait_names(0)
    space.wait("instance/pool-0", "Running")
    space.edit("pool-0", terminationGracePeriodSeconds=0)
    qemus = group.qemus()
    group.edit(replicas=0)
    status = group.wait_state("WaitingForWindow")
    step = entry(status, "pool-0")
    assert (status["phase"], step["step"], moment(step["until"])) == ("Waiting", "Remove", opens)
    assert step["until"] in status["summary"]["message"] and group.qemus() == qemus

    group.edit(disruptions={"windows": [open_window()]})
    group.wait_names()


def test_approval_applies_to_one_instance_and_expires_with_its_step(space):
    group = Group(space)
    qemus = group.start_blank(2, disruptions={"approvalMode": "Manual"})
    group.edit(replicas=0)
    group.wait_state("WaitingForApproval")
    assert group.qemus() == qemus
    group.annotate("pool-0", APPROVED)
    group.wait_names(1)
    group.wait_state("WaitingForApproval", "pool-1")

    group.edit(disruptions={"windows": [window(30)[0]]})
    group.annotate("pool-1", APPROVED)
    group.wait_state("WaitingForWindow")
    group.edit(replicas=1)
    until(lambda: not disruption_annotations(group, "pool-1"))
    group.edit(replicas=0, disruptions={"windows": None})
    group.wait_state("WaitingForApproval", "pool-1")
    assert group.qemus() == {"pool-1": qemus["pool-1"]}


def test_drain_timeout_halts_until_drained_or_proceeds_as_configured(space):
    group = Group(space)
    qemus = group.start_blank(2, disruptions={"drain": {"timeoutSeconds": 1, "onTimeout": "Halt"}})
    group.edit(replicas=1)
    assert group.wait_state("DrainTimedOut", "pool-1")["phase"] == "Halted"
    assert group.qemus() == qemus and not disruption_annotations(group, "pool-0")
    group.annotate("pool-1", DRAINED)
    group.wait_names(0)

    history = History(group)
    group.edit(replicas=0, disruptions={"drain": {"timeoutSeconds": 2, "onTimeout": "Proceed"}})
    group.wait_names()
    last = history.catch_up()[-2]["pool-0"]["metadata"]
    assert moment(last["deletionTimestamp"]) >= moment(last["annotations"][DRAIN_REQUESTED])


def test_drain_is_cancelled_by_a_closed_window_and_skipped_for_a_stopped_instance(space):
    group = Group(space)
    qemus = group.start_blank(1, disruptions={"drain": {"timeoutSeconds": 3600}})
    group.edit(replicas=0)
    group.wait_state("Draining", "pool-0")
    remaining = moment(group.annotations("pool-0")[DRAIN_REQUESTED]) - now()
    assert 3000 < remaining.total_seconds() <= 3601

    group.edit(disruptions={"windows": [window(30)[0]]})
    group.wait_state("WaitingForWindow")
    until(lambda: not disruption_annotations(group, "pool-0"))
    assert group.qemus() == qemus

    space.run("stop", "pool-0")
    group.edit(disruptions={"windows": None})
    group.wait_names()
