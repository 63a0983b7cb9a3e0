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
