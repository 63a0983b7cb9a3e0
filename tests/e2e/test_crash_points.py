"""An agent that is killed at a durable effect, or restored from a backup that was taken at one,
reaches the same final state as an undisturbed agent."""

import shutil
from pathlib import Path

import libvirt
import pytest

from support import crashes, hosts, objects
from support.api import idle_mark
from support.command import dvpnode, run, until
from support.crash_scenarios import BOOT_A_GUEST, SCENARIOS
from support.crash_scenarios import attach, reach, reassign_gpus, resize, snapshot
from support.daemons import remove_network, allocatable_for
from support.space import Space

pytestmark = pytest.mark.slow

SETTINGS = "[network]\nname=own\nsubnet=10.79.0.0/24\n" + allocatable_for(2000)
FOREIGN = """<domain type="qemu"><name>crashes_foreign</name><memory unit="MiB">16</memory>
<os><type arch="x86_64">hvm</type></os></domain>"""


def clear_qemu_logs():
    for log in Path("/var/log/libvirt/qemu").glob("crashes_*.log"):
        log.write_text("")


class Harness:
    def __init__(self, agent, connection):
        self.agent, self.connection = agent, connection
        self.client = crashes.Client(Space("crashes"))
        self.disks = crashes.DiskChecker(agent.state)
        agent.on_death = self.check_database

    def check_database(self):
        stored = self.agent.stored()
        crashes.check_gpu_claims(stored)
        self.disks.note(stored)

    def host_state(self):
        return crashes.comparable_state(self.client, self.agent.state, self.connection)

    def is_idle(self):
        return crashes.answered(idle_mark)

    def settled_state(self):
        """Returns None unless the agent was idle for all of the requests that read the state."""
        mark = self.is_idle()
        state = mark and self.host_state()
        return state if state and self.is_idle() == mark else None

    def converge(self, wanted):
        try:
            until(lambda: self.settled_state() == wanted, timeout=30)
        except AssertionError:
            found = self.host_state()
            assert crashes.differences(found, wanted) == []
            raise

    def run_scenario(self, scenario, point, wanted=None):
        """Runs the scenario, kills the agent at `point`, and returns the final state."""
        empty = until(self.settled_state)
        act = scenario(self.client)
        until(self.is_idle)
        self.check_database()
        with self.agent.dying_at(point):
            act()
            if wanted:
                self.converge(wanted)
            end = wanted or until(self.settled_state)
        # The kill may have come after the last comparison.
        self.converge(end)
        assert not self.agent.trouble
        self.disks.check_and_release(self.agent.stored())
        self.client.space.clear()
        clear_qemu_logs()
        self.converge(empty)
        return end

    def record(self, scenario):
        """Returns the final state, and the backups that contain all of the scenario's requests."""
        act = scenario(self.client)
        until(self.is_idle)
        with self.agent.backing_up() as backups:
            act()
            end = until(self.settled_state)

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
    """A libvirt connection with a foreign domain whose name looks like one of the agent's."""
    connection = libvirt.open()
    foreign = connection.defineXML(FOREIGN)
    foreign.createWithFlags(libvirt.VIR_DOMAIN_START_PAUSED)
    clear_qemu_logs()
    before = foreign.XMLDesc()
    yield connection
    after = foreign.XMLDesc()
    foreign.destroy()
    foreign.undefine()
    assert after == before


@pytest.fixture
def harness(scenario, connection, tmp_path, imports, tiny_image, monkeypatch):
    run("qemu-img", "create", "-f", "qcow2", imports / "blank", "8M")
    images = {"blank": imports / "blank"}
    if scenario in BOOT_A_GUEST:
        images["tiny"] = shutil.copy(tiny_image, imports)
    gpus = hosts.cards(2, node=0, driver="vfio-pci")
    wrapper = hosts.replaying(gpus, tmp_path) if scenario is reassign_gpus else ()
    monkeypatch.setenv("DVPNODE_SOCKET", str(tmp_path / "socket"))
    harness = Harness(crashes.CrashingAgent(tmp_path, SETTINGS, wrapper), connection)
    try:
        for name, path in images.items():
            harness.client.create(objects.image(name, f"file://{path}", "ClusterVirtualImage"))
            reach(harness.client, f"cvi/{name}", phase="Ready")
        yield harness
        harness.client.space.clear()
    finally:
        harness.agent.stop()
    remove_network("own")


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_crash_ends_in_the_same_state_as_an_undisturbed_run(harness, scenario, capsys):
    wanted = harness.run_scenario(scenario, "none")
    points = list(crashes.points_of(harness.agent.trace.read_text()))
    assert "commit:before#1" in points
    assert scenario is reassign_gpus or any(each.startswith("vir") for each in points)
    points, kills = crashes.draw(points, scenario.__name__, 1 if scenario in BOOT_A_GUEST else 3)

    # The number of reconciles in a commit varies between runs, so a run may not reach its point.
    tried = 0
    while tried < len(points) and harness.agent.deaths < kills:
        print(f"== {points[tried]}", flush=True)
        harness.run_scenario(scenario, points[tried], wanted)
        tried += 1
    assert harness.agent.deaths > 0, f"the agent has passed none of {points}"
    with capsys.disabled():
        outcome = f"killed at {harness.agent.deaths} of {tried} points, seed {crashes.seed()}"
        print(f" {scenario.__name__}: {outcome}", end=" ")


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_restore_ends_in_the_same_state_as_an_undisturbed_run(harness, scenario, tmp_path, capsys):
    wanted, backups = harness.record(scenario)
    records = shutil.copytree(harness.agent.state / "recovery", tmp_path / "records")
    inodes = {each[:2] for each in harness.data_files()}
    assert len(backups) > 1
    for backup in backups:
        harness.restore(backup, records)
        harness.converge(wanted)
        assert {each[:2] for each in harness.data_files()} == inodes
    with capsys.disabled():
        print(f" {scenario.__name__}: restored from {len(backups)} backups", end=" ")


@pytest.mark.parametrize(
    "scenario", [resize, attach, snapshot], ids=lambda scenario: scenario.__name__
)
def test_restore_without_recovery_records_uses_the_files(harness, scenario):
    def volumes():
        found = harness.client.items("vd") + harness.client.items("vds")
        fields = "phase", "capacity", "format"
        return {each["metadata"]["uid"]: [*map(each["status"].get, fields)] for each in found}

    _, backups = harness.record(scenario)
    wanted, files = volumes(), harness.data_files()
    for backup in backups:
        harness.restore(backup, None)
        until(lambda: harness.is_idle() and volumes() == wanted)
        assert harness.data_files() == files
