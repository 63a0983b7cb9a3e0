"""An agent that is killed at a durable effect, or restored from a backup that was taken at one,
ends as an undisturbed one does."""

import shutil
from pathlib import Path

import libvirt
import pytest

from support import crashes, hosts, objects
from support.api import is_idle
from support.command import dvpnode, run, until
from support.crash_scenarios import SCENARIOS, attach, hand_on_gpus, reach, resize, snapshot
from support.daemons import remove_network, allocatable_for
from support.space import Space

pytestmark = pytest.mark.slow

SETTINGS = "[network]\nname=own\nsubnet=10.79.0.0/24\n" + allocatable_for(2000)
FOREIGN = """<domain type="qemu"><name>crashes_foreign</name><memory unit="MiB">16</memory>
<os><type arch="x86_64">hvm</type></os></domain>"""


def forget_starts():
    for log in Path("/var/log/libvirt/qemu").glob("crashes_*.log"):
        log.write_text("")


class Stage:
    def __init__(self, agent, connection):
        self.agent, self.connection = agent, connection
        self.client = crashes.Client(Space("crashes"))
        self.disks = crashes.DiskKeeper(agent.state)
        agent.on_death = self.look_at_database

    def look_at_database(self):
        stored = self.agent.stored()
        crashes.check_gpu_claims(stored)
        self.disks.note(stored)

    def picture(self):
        return crashes.picture(self.client, self.agent.state, self.connection)

    def is_idle(self):
        return crashes.answered(is_idle)

    def converge(self, wanted):
        try:
            until(lambda: self.is_idle() and self.picture() == wanted, timeout=30)
        except AssertionError:
            found = self.picture()
            assert crashes.differences(found, wanted) == []
            raise

    def play(self, story, point, wanted=None):
        """Returns the picture at the end."""
        empty = until(lambda: self.is_idle() and self.picture())
        act = story(self.client)
        until(self.is_idle)
        self.look_at_database()
        with self.agent.dying_at(point):
            act()
            if wanted:
                self.converge(wanted)
            end = wanted or until(lambda: self.is_idle() and self.picture())
        until(self.is_idle)
        assert not self.agent.trouble
        self.disks.check_and_release(self.agent.stored())
        self.client.space.clear()
        forget_starts()
        self.converge(empty)
        return end

    def record(self, story):
        """Returns the picture at the end, and the backups that have all of the story's requests."""
        act = story(self.client)
        until(self.is_idle)
        with self.agent.backing_up() as backups:
            act()
            end = until(lambda: self.is_idle() and self.picture())

        def has_requests(backup):
            stored = self.agent.stored(backup).values()
            versions = [int(each["metadata"]["resourceVersion"]) for each in stored]
            return max(versions) >= self.client.last_written_version

        first = next(index for index, each in enumerate(backups) if has_requests(each))
        return end, backups[first:]

    def restore(self, backup, records):
        """`records` is a copy of the recovery records, or None for a host that has none."""
        self.agent.stop()
        shutil.rmtree(self.agent.state / "recovery")
        if records:
            shutil.copytree(records, self.agent.state / "recovery")
        for path in self.agent.state.glob("dvpnode.db*"):
            path.unlink()
        print(
            f"== {backup.name}\n{dvpnode('restore', backup, '--config', self.agent.config).stdout}"
        )
        self.agent.start()

    def data_files(self):
        paths = *self.agent.state.glob("disks/*-*"), *self.agent.state.glob("images/*.img")
        return {(path, path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


@pytest.fixture
def connection():
    """With someone else's domain, whose name looks like one of the agent's."""
    connection = libvirt.open()
    foreign = connection.defineXML(FOREIGN)
    foreign.createWithFlags(libvirt.VIR_DOMAIN_START_PAUSED)
    forget_starts()
    before = foreign.XMLDesc()
    yield connection
    after = foreign.XMLDesc()
    foreign.destroy()
    foreign.undefine()
    assert after == before


@pytest.fixture
def stage(story, connection, tmp_path, imports, tiny_image, monkeypatch):
    run("qemu-img", "create", "-f", "qcow2", imports / "blank", "8M")
    images = {"blank": imports / "blank", "tiny": shutil.copy(tiny_image, imports)}
    gpus = hosts.cards(2, node=0, driver="vfio-pci")
    wrapper = hosts.replaying(gpus, tmp_path) if story is hand_on_gpus else ()
    monkeypatch.setenv("DVPNODE_SOCKET", str(tmp_path / "socket"))
    made = Stage(crashes.CrashingAgent(tmp_path, SETTINGS, wrapper), connection)
    try:
        for name, path in images.items():
            made.client.create(objects.image(name, f"file://{path}", "ClusterVirtualImage"))
            reach(made.client, f"cvi/{name}", phase="Ready")
        yield made
        made.client.space.clear()
    finally:
        made.agent.stop()
    remove_network("own")


@pytest.mark.parametrize("story", SCENARIOS, ids=lambda story: story.__name__)
def test_crash_ends_as_an_undisturbed_run_does(stage, story, capsys):
    wanted = stage.play(story, "none")
    points = list(crashes.points_of(stage.agent.trace.read_text()))
    assert "commit:before#1" in points
    assert story is hand_on_gpus or any(each.startswith("vir") for each in points)
    points = crashes.sample(points, story.__name__, 1 if "roll" in story.__name__ else 3)

    deaths = stage.agent.deaths
    for point in points:
        print(f"== {point}", flush=True)
        stage.play(story, point, wanted)
    # How many passes share a commit differs from run to run, so the last may not come about.
    deaths = stage.agent.deaths - deaths
    assert deaths > 0 or all(each.startswith("commit") for each in points)
    with capsys.disabled():
        print(f" {story.__name__}: killed at {deaths} of {len(points)} points", end=" ")


@pytest.mark.parametrize("story", SCENARIOS, ids=lambda story: story.__name__)
def test_restore_ends_as_an_undisturbed_run_does(stage, story, tmp_path, capsys):
    wanted, backups = stage.record(story)
    records = shutil.copytree(stage.agent.state / "recovery", tmp_path / "records")
    inodes = {each[:2] for each in stage.data_files()}
    assert len(backups) > 1
    for backup in backups:
        stage.restore(backup, records)
        stage.converge(wanted)
        assert {each[:2] for each in stage.data_files()} == inodes
    with capsys.disabled():
        print(f" {story.__name__}: restored from {len(backups)} backups", end=" ")


@pytest.mark.parametrize("story", [resize, attach, snapshot], ids=lambda story: story.__name__)
def test_restore_with_no_recovery_records_goes_by_the_files(stage, story):
    def volumes():
        found = stage.client.items("vd") + stage.client.items("vds")
        fields = "phase", "capacity", "format"
        return {each["metadata"]["uid"]: [*map(each["status"].get, fields)] for each in found}

    _, backups = stage.record(story)
    wanted, files = volumes(), stage.data_files()
    for backup in backups:
        stage.restore(backup, None)
        until(lambda: stage.is_idle() and volumes() == wanted)
        assert stage.data_files() == files
