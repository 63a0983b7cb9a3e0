"""Machines with GPUs, on hosts whose agents see made-up cards. None of those can be started."""

from support import hosts, objects
from support.command import until
from support.migrations import Move, dry_run, obstacles
from support.pair import seeing

pytest_plugins = ["support.migration_fixtures"]


def held(space, name="node"):
    return [gpu["address"] for gpu in space.status(f"vm/{name}").get("gpus", [])]


def test_machine_with_gpus_is_refused_by_name_while_it_runs_and_gets_others_when_off(
    here, there, tmp_path
):
    def cards(count):
        return hosts.cards(count, node=0, driver="vfio-pci")

    gpus = objects.gpus("any")
    with seeing(here, cards(1), tmp_path):
        # The machine gets its GPU while it is off, and then virsh starts its domain without it.
        here.start_blank(bootloader="EFI")
        xml = here.host.virsh("dumpxml", "--inactive", here.domain())
        here.run("stop", "node")
        here.edit(gpus=gpus)
        [address] = until(lambda: held(here))
        here.host.virsh("create", "/dev/stdin", input=xml)
        here.wait("vm/node", "Running")
        assert address in obstacles(Move(here).fail("MigrationRefused"))["GPUsAttached"]
        assert address in objects.condition(here.get("vm/node"), "Migratable")["message"]
        assert address in here.host.dvpnode("drain", "--dry-run").stdout

        here.run("stop", "node")
        assert list(obstacles(dry_run(here))) == ["GPUClass"]
        with seeing(there, cards(2), tmp_path):
            spec = {"runPolicy": "AlwaysOff", "bootloader": "EFI", "gpus": gpus}
            there.start_blank("resident", wait=None, **spec)
            assert until(lambda: held(there, "resident")) == [address]
            Move(here).complete()
            assert until(lambda: held(there)) != [address]
            until(lambda: here.status("gpuclass/any")["free"] == 1)
