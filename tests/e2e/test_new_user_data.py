"""cloud-init skips new user data on a root disk that has booted."""

import base64

import pytest

from support import objects
from support.command import until
from support.groups import BLANK, OFF, Group, counts

OLD, NEW = "#cloud-config\n# old key\n", "#cloud-config\n# new key\n"
CAUSE = "user data applies only to a new root disk"


def set_user_data(space, **cloud_init):
    fields = {"userData": None, "userDataBase64": None, "secretName": None, **cloud_init}
    space.patch("instance/node", {"spec": {"cloudInit": fields}})
    until(lambda: objects.is_observed(space.get("instance/node")))
    until(lambda: objects.is_observed(space.get("vm/node")))


def test_changed_user_data_in_any_form_marks_the_instance_outdated_without_a_restart(space):
    space.apply(objects.disk("blank"), objects.secret("join", userData=OLD))
    space.launch(spec={"cloudInit": {"userData": OLD}}, **BLANK)
    pid = space.qemu_pid()
    for cloud_init, is_current in (
        ({"userData": NEW}, False),
        ({"userDataBase64": base64.b64encode(OLD.encode()).decode()}, True),
        ({}, False),
        ({"secretName": "join"}, True),
    ):
        set_user_data(space, **cloud_init)
        condition = space.up_to_date()
        assert (condition["status"] == "True") == is_current
        assert is_current or CAUSE in condition["message"]

    space.apply(objects.secret("join", userData=NEW))
    until(lambda: space.up_to_date()["reason"] == "UserDataNotApplied")
    space.wait("vm/node", "UserDataApplied=False")
    assert space.qemu_pid() == pid and "lastStop" not in space.status("vm/node")

    space.run("restart", "node", "--force")
    space.edit(terminationGracePeriodSeconds=0)
    uid = space.uid("vm/node")
    space.run("delete", "vm/node", "--wait=false")
    until(lambda: space.call("GET", "vm/node").body["metadata"].get("uid") not in (uid, None))
    space.wait("instance/node", "Running")
    assert space.up_to_date()["status"] == "False"
    space.run("delete", "secret/join")
    space.wait("instance/node", "UpToDate")


def test_instance_that_has_never_run_takes_new_user_data(space):
    space.apply(objects.disk("blank"))
    space.launch(spec={"cloudInit": {"userData": OLD}}, wait=None, **BLANK, **OFF)
    space.wait_state("instance/node", "Stopped")
    set_user_data(space, userData=NEW)
    space.edit_class(runPolicy="AlwaysOn")
    space.wait("instance/node", "Running")
    assert space.up_to_date()["status"] == "True"


def test_recreate_compares_with_the_user_data_of_the_first_boot(space):
    def dry_run(text):
        spec = {"updatePolicy": "Recreate", "cloudInit": {"userData": text}}
        return group.dry_run_effects(group.label, {"spec": {"template": {"spec": spec}}})

    group = Group(space)
    group.start_blank(1, template={"cloudInit": {"userData": OLD}})
    group.edit_template(cloudInit={"userData": NEW})
    until(lambda: space.up_to_date("pool-0")["reason"] == "UserDataNotApplied")
    assert dry_run(NEW)["pool-0"]["action"] == "Recreate"
    assert dry_run(OLD) == {}


@pytest.mark.slow
def test_rollout_of_user_data_fails_with_the_cause_and_disturbs_nothing(space):
    def status(**options):
        return space.run("rollout", "status", group.label, "--timeout=300s", **options)

    group = Group(space)
    group.apply_class()
    rules = {"approvalMode": "Manual", "drain": {}}
    group.create(1, template={"cloudInit": {"userData": OLD}}, disruptions=rules)
    group.wait_ready(boots=1)
    qemus = group.qemus()

    group.edit_template(cloudInit={"userData": NEW})
    assert CAUSE in status(status=1).stderr
    assert counts(group.current_status()) == (1, 1, 1, 0, 0)
    assert CAUSE in space.status("instance/pool-0")["summary"]["message"]
    assert "dvpnode.io/drain-requested" not in group.annotations("pool-0")

    # The rollout still applies the other changes.
    group.edit(disruptions=None)
    space.edit_class(cpu={"coreFraction": "50%"})
    assert CAUSE in status(status=1).stderr
    assert space.status("vm/pool-0")["resources"]["cpu"]["coreFraction"] == "50%"

    group.edit_template(cloudInit={"userData": OLD})
    status()
    assert group.qemus() == qemus
