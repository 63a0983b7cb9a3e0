"""The commands for groups. The instances stay off, so that no guest has to boot."""

import json
import re
import subprocess

import pytest

from support import groups, objects
from support.command import dvpnode, until
from support.daemons import down

GROUP = "group/pool"


def group(class_name, replicas=2):
    return groups.manifest("pool", class_name, replicas, "Recreate")


def run_json(space, *words):
    return json.loads(space.run(*words, "-o", "json").stdout)


def wait_rollout(space, **options):
    return space.run("rollout", "status", "pool", "--timeout=60s", **options)


def wait_for(space, field, value):
    space.run("wait", GROUP, f"--for=jsonpath={{.status.{field}}}={value}", "--timeout=60s")


def completions(*words):
    lines = dvpnode("__complete", len(words), *words).stdout.splitlines()
    return [line.split("\t")[0].strip() for line in lines]


@pytest.fixture
def pool(space):
    result = space.apply(
        group(space.name), objects.instance_class(space.name, runPolicy="AlwaysOff")
    )
    assert re.findall(r"^\w+", result.stdout, re.M) == ["dvpinstanceclass", "dvpinstancegroup"]
    wait_rollout(space)
    return space


def test_scale_removes_the_instance_annotated_for_removal(pool):
    assert pool.run("scale", "pool", "--replicas=3").stdout == "dvpinstancegroup/pool scaled\n"
    assert "3 up to date, 0 ready, 3 wanted" in wait_rollout(pool).stdout.splitlines()[-1]
    output = pool.run("annotate", "instance/pool-0", "dvpnode.io/removal=Soon", status=1).stderr
    assert "must be First" in output
    pool.run("annotate", "instance", "-l", "dvpnode.io/index=0", "dvpnode.io/removal=First")
    pool.run("annotate", "instance/pool-0", "dvpnode.io/removal-", "--dry-run")

    output = pool.run("scale", GROUP, "--replicas=2", "--dry-run").stdout
    assert "scaled (dry run)" in output and re.findall(r"/(pool-\S+)", output) == [
        "pool-0",
        "pool-0-boot",
    ]
    assert "10000" in pool.run("scale", GROUP, "--replicas=10001", status=1).stderr
    pool.run("scale", GROUP, "--current-replicas=3", "--replicas=2")
    wait_rollout(pool)
    until(lambda: pool.names("instance") == ["pool-1", "pool-2"])
    assert re.search(r"\npool +\S+ +Ready +2 +0 +2 +0 ", pool.run("get", "groups").stdout)


def test_rollout_status_follows_a_paused_rollout_across_an_agent_restart(pool):
    pool.run("rollout", "pause", "pool")
    pool.edit_class(memory={"size": "320Mi"})
    line = ["dvpnode", "rollout", "status", "pool", "-n", pool.name, "--timeout=60s"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        assert any("0 up to date" in line and "paused" in line for line in process.stdout)
        described = pool.run("describe", GROUP).stdout
        assert re.search(r"NAME +STEP +STATE .*\n +pool-\d +Replace ", described)
        assert "DVPInstanceGroup" not in attention()
        with down("DVPNODE_PIDFILE"):
            pass
        pool.run("rollout", "resume", "pool")
        assert "2 up to date" in process.stdout.read().splitlines()[-1]
        assert process.wait(30) == 0


def test_edit_that_omits_replicas_or_paused_keeps_the_values_set_by_commands(pool):
    def replicas_and_paused():
        spec = pool.get(GROUP)["spec"]
        return spec["replicas"], spec["rollout"].get("paused")

    pool.run("scale", "pool", "--replicas=3")
    pool.run("rollout", "pause", "pool")
    partial = group(pool.name)
    del partial["spec"]["replicas"]
    assert pool.apply(partial).stdout == "dvpinstancegroup/pool unchanged\n"
    pool.patch(GROUP, {"spec": {"replicas": None}})
    assert replicas_and_paused() == (3, True)
    pool.apply(groups.manifest("pool", pool.name, 2, "Recreate", rollout={"paused": False}))
    assert replicas_and_paused() == (2, False)


def attention():
    report = json.loads(dvpnode("inspect", "-o", "json", status=None).stdout)
    return [item["kind"] for item in report["attention"]]


def test_inspect_finds_the_missing_class_or_image_even_with_the_agent_down(space):
    space.apply(group(space.name))
    wait_for(space, "summary.state", "ClassNotReady")
    assert run_json(space, "inspect", GROUP)["cause"]["kind"] == "DVPInstanceClass"

    space.apply(objects.instance_class(space.name, image="absent", runPolicy="AlwaysOff"))
    wait_for(space, "summary.state", "InstancesWaiting")
    until(lambda: run_json(space, "inspect", GROUP)["cause"]["name"] == "absent")
    with down("DVPNODE_PIDFILE"):
        output = space.run("inspect", GROUP).stdout
    assert re.match(r"Cause: +cvi/absent: it does not exist\nNext: +Create", output)
    assert re.search(r"\n└ group/pool .*\n  ├ instance/pool-0 .*└ instance/pool-1 ", output, re.S)


def test_deletion_waits_for_the_instances_or_orphans_them(pool):
    assert run_json(pool, "inspect", GROUP)["cause"] is None
    here = f"--namespace={pool.name}"
    assert completions("scale", here, "") == ["group/", "pool"]
    assert completions("rollout", "p") == ["pause"]
    assert completions("rollout", here, "status", "group/") == [GROUP]
    assert completions("rollout", here, "status", "group", "") == ["pool"]
    assert completions("annotate", here, GROUP, "dvpnode.io/dis") == [
        "dvpnode.io/disruption-approved=true"
    ]

    pool.run("delete", GROUP, "--cascade=orphan")
    assert pool.names("instance") == ["pool-0", "pool-1"]
    pool.apply(group(pool.name, replicas=1))
    wait_rollout(pool)
    pool.run("delete", GROUP)
    assert pool.names("instance") == ["pool-0", "pool-1"]

    pool.apply(group(pool.name, replicas=1))
    assert pool.run("delete", "all", "--all").stdout.startswith("dvpinstancegroup/pool deleted")
    assert pool.names("instance") == []
