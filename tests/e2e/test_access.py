"""Access control, tested as real unprivileged users."""

import contextlib
import grp
import os
from pathlib import Path

import pytest

from support import objects
from support.api import KINDS, Connection
from support.command import dvpnode
from support.users import NOBODY, acting_as


def as_user(space, *words, primary=None, extra=None, **options):
    def gid(name):
        return grp.getgrnam(name).gr_gid

    return space.run(
        *words,
        user=NOBODY,
        group=gid(primary) if primary else NOBODY,
        extra_groups=[gid(extra)] if extra else [],
        cwd="/",
        **options,
    )


def test_user_outside_the_groups_has_no_access(space):
    assert "join the group dvpnode" in as_user(space, "get", "vm", status=1).stderr
    as_user(space, "apply", documents=[objects.disk("a")], status=1)
    assert space.names("vd") == []


def test_viewer_reads_everything_but_secrets(space):
    space.apply(objects.disk("a"), objects.secret("a"))
    assert "virtualdisk/a" in as_user(space, "get", "vd", "-o", "name", extra="dvpnode-view").stdout
    for words in ("get", "secrets"), ("get", "secret/a"), ("wait", "--for=create", "secret/a"):
        assert (
            "may not read Secrets" in as_user(space, *words, extra="dvpnode-view", status=1).stderr
        )
    assert (
        "may only read" in as_user(space, "delete", "vd/a", extra="dvpnode-view", status=1).stderr
    )
    assert "deletionTimestamp" not in space.get("vd/a")["metadata"]


def test_viewer_reads_the_log_but_gets_no_console(space):
    space.start_blank()
    words = "console", "node", "--linger=0s"
    as_user(space, "logs", "node", extra="dvpnode-view")
    assert "may only read" in as_user(space, *words, extra="dvpnode-view", status=1).stderr
    assert "join the group" in as_user(space, *words, status=1).stderr
    as_user(space, *words, extra="dvpnode", input="")


@pytest.mark.parametrize("membership", ["primary", "extra"])
def test_member_may_write(space, membership):
    as_user(space, "apply", documents=[objects.secret("a")], **{membership: "dvpnode"})
    assert space.names("secret") == ["a"]


def every_route(space):
    """Yields each route's method and path, and whether a viewer may use it."""
    for path in "/version", "/apis", "/api/v1", "/openapi/v3":
        yield "GET", path, True
    for kind in KINDS:
        is_for_viewers = kind != "secret"
        yield "GET", space.path(kind), is_for_viewers
        yield "GET", space.path(f"{kind}?watch=1"), is_for_viewers
        yield "GET", space.path(f"{kind}/absent"), is_for_viewers
        yield "POST", space.path(f"{kind}?dryRun=All"), False
        for method in "PUT", "PATCH", "DELETE":
            yield method, space.path(f"{kind}/absent"), False
    yield "GET", "/metrics", True
    yield "GET", "/api/v1/secrets", False
    yield "GET", "/api/v1/%73ecrets", False
    yield "GET", space.path("vm/absent/log"), True
    yield "GET", space.path("vm/absent/console"), False
    yield "GET", space.path("group/absent/scale"), True
    yield "PUT", space.path("group/absent/scale"), False
    yield "PUT", space.path("vi/absent/upload"), False


def is_forbidden(groups, method, path):
    with contextlib.closing(Connection()) as connection, acting_as(*groups):
        connection.request(method, path)
        return connection.getresponse().status == 403


def test_every_route_enforces_access_control(space):
    for method, path, is_for_viewers in every_route(space):
        assert is_forbidden([], method, path), (method, path)
        assert is_forbidden(["dvpnode-view"], method, path) != is_for_viewers, (method, path)
        assert not is_forbidden(["dvpnode"], method, path), (method, path)


def test_inspect_reports_directories_that_it_cannot_list():
    result = dvpnode(
        "inspect", "storage", user=NOBODY, group=grp.getgrnam("dvpnode-view").gr_gid, cwd="/"
    )
    assert "cannot list" in result.stderr and "Every file has an owner" not in result.stdout


def test_group_members_cannot_open_files_that_hold_secrets(space):
    space.launch(spec={"cloudInit": {"userData": "#cloud-config\n"}})
    state = Path(os.environ["DVPNODE_STATE_DIR"])
    paths = [*state.glob("dvpnode.db*"), space.file("vm/node") / "seed.iso"]
    paths += [space.file("vd/node-boot")]
    with acting_as("dvpnode", "dvpnode-view"):
        for path in paths:
            with pytest.raises(PermissionError):
                path.open("rb")
