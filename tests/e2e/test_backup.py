"""Backups, and recovery from a lost or damaged database."""

import contextlib
import json
import shutil
import sqlite3
import stat

import pytest

from support import objects
from support.command import dvpnode, run, until, virsh
from support.daemons import private_agent, remove_network, write_config
from support.groups import PAUSED
from support.space import Space

BRIDGED = "[network]\nbridge=unused\n"
space = Space("default")


class Host:
    def __init__(self, directory, monkeypatch):
        self.directory, self.monkeypatch = directory, monkeypatch
        self.database, self.backup = directory / "state/dvpnode.db", directory / "backup.db"

    def serving(self, settings=BRIDGED):
        return private_agent(self.directory, self.monkeypatch, settings)

    def run(self, *words, **options):
        return dvpnode(*words, "--config", self.directory / "dvpnode.conf", **options)

    def files(self):
        paths = self.database.parent.glob("*/**/*")
        return {path: path.stat().st_ino for path in paths if path.parent.name != "recovery"}

    def lose_database(self):
        for path in self.database.parent.glob("dvpnode.db*"):
            path.unlink()


@pytest.fixture
def host(tmp_path, monkeypatch):
    return Host(tmp_path, monkeypatch)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def hide_a_row_from_the_index(path):
    [(page,)] = execute(path, "SELECT rootpage FROM sqlite_schema WHERE type = 'index'")
    [(count,)] = execute(path, "SELECT count(*) FROM objects")
    overwrite(path, (page - 1) * 4096 + 3, (count - 1).to_bytes(2, "big"))


DAMAGE = {
    "removed": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "header": lambda path: overwrite(path, 0, b"\xff" * 100),
    "pages": lambda path: overwrite(path, 8192, b"\xff" * 8192),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:10_000]),
    "index": hide_a_row_from_the_index,
    "row": lambda path: execute(path, "UPDATE objects SET body = '{' WHERE key LIKE 'VirtualD%'"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_agent_refuses_a_bad_database_and_starts_after_a_restore(host, damage):
    with host.serving():
        space.apply(objects.disk("data"), objects.secret("keys", key="value"))
        before = space.wait("vd/data")
        host.run("backup", host.backup)
    files = host.files()
    execute(host.database, "PRAGMA wal_checkpoint(TRUNCATE)")
    DAMAGE[damage](host.database)

    for _ in range(2):
        assert "dvpnode restore FILE" in host.run("serve", status=1).stderr
    assert host.files() == files
    host.run("restore", host.backup)
    with host.serving():
        assert space.wait("vd/data") == before and space.names("secret") == ["keys"]
    assert host.files() == files


def test_inspect_reports_no_orphans_when_the_database_is_lost(host):
    with host.serving():
        space.apply(objects.disk("data"))
        space.wait("vd/data")
    host.lose_database()
    socket = "--socket", host.directory / "socket"
    assert "is missing or empty" in host.run("inspect", "storage", *socket, status=1).stderr
    assert "dvpnode restore" in host.run("inspect", *socket, status=1).stdout


def test_old_backup_starts_nothing_twice_and_loses_no_disk(host, add_tiny):
    settings = "[network]\nname=own\nsubnet=10.79.0.0/24\n"
    with host.serving(settings):
        add_tiny(space)
        for name in "kept", "gone":
            space.start_blank(name)
        space.patch("vm/kept", {"spec": {"terminationGracePeriodSeconds": 3600}})
        space.apply(
            objects.with_metadata(
                objects.operation("restart", "kept", "Restart"), annotations={PAUSED: "true"}
            )
        )
        host.run("backup", host.backup)
        space.apply(objects.disk("new", image="tiny"), objects.machine("new", "new"))
        new_address = space.wait("vm/new", "Running")["status"]["reservedAddress"]
        new_disk, base = space.get("vd/new")["metadata"]["uid"], space.file("cvi/tiny")
        space.run("delete", "vm/gone")
        pids = [space.qemu_pid(name) for name in ("kept", "new")]
        last_version = int(space.get("vm")["metadata"]["resourceVersion"])
    files = host.files()
    host.lose_database()

    notes = host.run("restore", host.backup).stdout
    for part in "virtualmachine/gone is paused", "restart is dropped", "have no record":
        assert part in notes
    with host.serving(settings):
        space.wait_state("vm/gone", "Paused")
        assert int(space.get("vm")["metadata"]["resourceVersion"]) > last_version
        assert space.wait(f"vd/recovered-{new_disk}")["status"]["capacity"] == "64Mi"
        assert host.files() == files and space.names("vmop") == []
        assert space.start_blank("later")["status"]["reservedAddress"] != new_address
        space.run("delete", "cvi/tiny")
        assert base.exists()
        assert [space.qemu_pid(name) for name in ("kept", "new")] == pids
        assert space.domain("gone") not in virsh("list", "--all", "--name")

        virsh("destroy", space.domain("new"))
        virsh("undefine", "--nvram", space.domain("new"))
        space.edit("kept", terminationGracePeriodSeconds=0)
        space.run("delete", "vm/gone", "--wait=false")
        space.run("annotate", "vm/gone", f"{PAUSED}-")
        space.clear()
        until(lambda: not base.exists())
    remove_network("own")


def test_restore_without_a_backup_recovers_the_disks(host):
    with host.serving():
        space.apply(objects.disk("data", "128Mi"))
        uid, path = space.wait("vd/data")["metadata"]["uid"], space.file("vd/data")
    host.lose_database()
    assert f"virtualdisk/recovered-{uid}" in host.run("restore", "--empty").stdout
    with host.serving():
        assert space.wait(f"vd/recovered-{uid}")["status"]["capacity"] == "128Mi"
        assert space.file(f"vd/recovered-{uid}") == path


def test_backup_is_private_and_replaces_only_a_backup(host):
    with host.serving():
        host.run("backup", host.backup)
        space.apply(objects.secret("later"))
        host.run("backup", host.backup)
        (host.directory / "notes").write_text("mine")
        assert "is not a backup" in host.run("backup", host.directory / "notes", status=1).stderr
        assert "in the state directory" in host.run("backup", host.database, status=1).stderr
        assert (
            "cannot write into" in host.run("backup", host.directory / "no/file", status=1).stderr
        )
        assert "the agent is running" in host.run("restore", host.backup, status=1).stderr
    assert (host.directory / "notes").read_text() == "mine"
    assert stat.S_IMODE(host.backup.stat().st_mode) == 0o600
    assert execute(host.backup, "SELECT 1 FROM objects WHERE key = 'Secret/default/later'")


def test_bad_backup_leaves_the_database_unchanged(host):
    with host.serving():
        host.run("backup", host.backup)
        space.apply(objects.secret("later"))
    newer, migrating = (
        shutil.copy(host.backup, host.directory / name) for name in ("newer", "moving")
    )
    execute(newer, "PRAGMA user_version = 99")
    migration = (
        '{"kind": "Migration", "spec": {"virtualMachineName": "node"},'
        ' "status": {"step": "HandingOver"}}'
    )
    execute(migrating, f"INSERT INTO objects VALUES ('Migration//a', '{migration}')")
    names = sorted(host.database.parent.iterdir())
    for path, cause in (
        (host.directory / "absent", "missing or empty"),
        (write_config(host.directory), "damaged"),
        (newer, "from a newer dvpnode"),
        (migrating, "migration of virtualmachine/node"),
    ):
        assert cause in host.run("restore", path, status=1).stderr
    host.run("restore", status=2)
    host.run("restore", host.backup, "--empty", status=2)
    assert sorted(host.database.parent.iterdir()) == names
    with host.serving():
        assert space.names("secret") == ["later"]


def test_restore_that_fails_halfway_puts_the_database_back(host):
    with host.serving():
        host.run("backup", host.backup)
        space.apply(objects.secret("later"))
    # A mount point cannot be renamed, and this is the last of the database's files to move.
    index = host.database.with_name("dvpnode.db-shm")
    index.touch()
    run("mount", "--bind", index, index)
    try:
        assert f"cannot rename {index}" in host.run("restore", host.backup, status=1).stderr
    finally:
        run("umount", index)

    assert list(host.database.parent.glob("*.replaced-*")) == []
    with host.serving():
        assert space.names("secret") == ["later"]


def test_no_command_uses_or_replaces_the_state_of_a_newer_dvpnode(host):
    with host.serving():
        space.apply(objects.disk("data"))
        space.wait("vd/data")
        host.run("backup", host.backup)
    execute(host.database, "PRAGMA user_version = 99")
    newer = shutil.copy(host.database, host.directory / "newer.db")
    contents, files = host.database.read_bytes(), host.files()
    offline = "--socket", host.directory / "socket"
    for words in (
        ("serve",),
        ("backup", host.backup),
        ("restore", host.backup),
        ("restore", "--empty"),
        ("inspect", "vd/data", *offline),
        ("inspect", "storage", *offline),
    ):
        assert "format 99, from a newer dvpnode" in host.run(*words, status=1).stderr, words
    assert (host.database.read_bytes(), host.files()) == (contents, files)

    host.lose_database()
    host.run("restore", host.backup)
    assert "from a newer dvpnode" in host.run("backup", newer, status=1).stderr
    assert newer.read_bytes() == contents


def test_restore_refuses_the_recovery_records_of_a_newer_dvpnode(host):
    with host.serving():
        host.run("backup", host.backup)
    host.lose_database()
    [path] = host.directory.glob("state/recovery/*")
    record = json.loads(path.read_text())
    path.write_text(json.dumps({**record, "databaseFormat": record["databaseFormat"] + 1}))
    assert "from a newer dvpnode" in host.run("restore", host.backup, status=1).stderr
    assert not host.database.exists()


def test_format_from_before_the_first_release_is_refused_with_advice(host):
    with host.serving():
        space.apply(objects.disk("data"))
        uid = space.wait("vd/data")["metadata"]["uid"]
    execute(host.database, "PRAGMA user_version = 3")
    error = host.run("serve", status=1).stderr
    assert "format 3, which no release has used" in error and "restore --empty" in error
    host.run("restore", "--empty")
    with host.serving():
        assert [space.uid(f"vd/{name}") for name in space.names("vd")] == [uid]
