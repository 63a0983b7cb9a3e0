from concurrent.futures import ThreadPoolExecutor

from support import objects
from support.command import until
from support.migrations import remains, steps, wait_until_settled

pytest_plugins = ["support.migration_fixtures"]


def is_cordoned(space):
    return space.get(f"host/{space.host.name}").get("spec", {}).get("unschedulable", False)


def is_tainted(space):
    return bool(space.get(f"host/{space.host.name}").get("spec", {}).get("taints"))


def line_about(name, result):
    lines = (result.stdout + result.stderr).splitlines()
    return " ".join(line for line in lines if f"/{name}" in line or f" {name} " in line)


def test_drain_migrates_eligible_vms_and_stops_the_rest_only_on_request(here, there):
    host = here.host
    here.start_blank("free")
    here.start_blank("off", runPolicy="AlwaysOff", wait=None)
    here.start_blank("pinned", liveMigrationPolicy="Never")
    here.start_blank("by-hand", liveMigrationPolicy="Manual")
    here.wait_state("vm/off", "Stopped")
    before, qemus = remains(here), host.qemus()

    plan = host.dvpnode("drain", "--dry-run")
    assert there.host.name in line_about("free", plan)
    assert "Never" in line_about("pinned", plan) and "Manual" in line_about("by-hand", plan)
    host.dvpnode("drain", "--dry-run", "--stop")
    assert (remains(here), host.qemus(), remains(there)) == (before, qemus, [])
    assert not is_cordoned(here) and here.names("vmop") == steps(host) == []

    result = host.dvpnode("drain", status=1)
    assert "Never" in line_about("pinned", result) and "Manual" in line_about("by-hand", result)
    assert is_cordoned(here)
    until(lambda: there.phases() == {"free": "Running", "off": "Stopped"})
    assert host.qemus() == {name: qemus[name] for name in map(here.domain, ("pinned", "by-hand"))}

    host.dvpnode("drain", "--stop")
    assert here.names("vm") == ["by-hand", "pinned"] and host.qemus() == {}
    host.dvpnode("uncordon")
    assert not is_cordoned(here)
    until(lambda: set(here.phases().values()) == {"Running"})


def test_cordoned_host_accepts_no_vm_until_it_is_uncordoned(here, there):
    here.start_blank()
    here.host.dvpnode("drain", "--to", there.host.name)
    assert remains(here) == []
    wait_until_settled(here.host, there.host)
    assert "unschedulable" in there.run("migrate", "node", status=1).stderr
    here.apply(*objects.blank_machine("new"))
    here.wait_message("vm/new", "unschedulable")

    here.host.dvpnode("uncordon")
    here.wait("vm/new", "Running")
    there.run("migrate", "node")


def test_drain_does_not_stop_a_vm_that_only_lacks_a_target(here, there):
    here.start_blank()
    pid = here.qemu_pid()
    there.host.dvpnode("cordon")
    assert "unschedulable" in line_about("node", here.host.dvpnode("drain", "--stop", status=1))
    assert here.qemu_pid() == pid
    for space in here, there:
        space.host.dvpnode("uncordon")


def test_drain_does_not_stop_a_vm_because_libvirtd_was_down(here, there):
    here.start_blank()
    pid = here.qemu_pid()
    with ThreadPoolExecutor() as pool, here.host.down("libvirtd"):
        drain = pool.submit(here.host.dvpnode, "drain", "--stop", status=None)
        until(lambda: here.status("vm/node")["phase"] == "Migrating" or is_tainted(here))
    assert "so no VM was stopped" in drain.result().stderr
    assert here.qemu_pid() == pid and not is_tainted(here)
    wait_until_settled(here.host, there.host)

    here.host.dvpnode("drain", "--stop")
    until(lambda: there.phases() == {"node": "Running"})
    here.host.dvpnode("uncordon")
