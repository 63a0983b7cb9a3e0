"""As real unprivileged users."""

import grp

import pytest

from support import objects

NOBODY = 65534


def as_user(space, *words, primary=None, extra=None, **options):
    def gid(name):
        return grp.getgrnam(name).gr_gid

    return space.run(
        *words,
        user=NOBODY,
        group=gid(primary) if primary else NOBODY,
        extra_groups=[gid(extra)] if extra else [],
        cwd="/",
        **options
    )


def test_stranger_may_do_nothing(space):
    assert "join the group dvpnode" in as_user(space, "get", "vm", status=1).stderr
    as_user(space, "apply", documents=[objects.disk("a")], status=1)
    assert space.names("vd") == []


def test_viewer_reads_all_but_secrets(space):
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
