"""VMs with GPUs, on hosts whose agents see simulated cards. No VM can start with such a card."""

from support import hosts, objects
from support.command import until
from support.migrations import MigrationOperation, dry_run, blockers
from support.pair import synthetic_devices

pytest_plugins = ["support.migration_fixtures"]


def claimed(space, name="node"):
    return [gpu["address"] for gpu in space.status(f"vm/{name}").get("gpus", [])]


def test_attached_gpu_blocks_live_migration_and_a_stopped_vm_gets_another_on_the_target(
    here, there, tmp_path
):
    def cards(count):
        return hosts.cards(count, node=0, driver="vfio-pci")

    gpus = objects.gpus("any")
    with synthetic_devices(here, cards(1), tmp_path):
        # The VM claims its GPU while stopped, and then virsh starts its domain without the GPU.
        here.start_blank(bootloader="EFI")
        xml = here.host.virsh("dumpxml", "--inactive", here.domain())
        here.run("stop", "node")
        here.edit(gpus=gpus)
        [address] = until(lambda: claimed(here))
        here.host.virsh("create", "/dev/stdin", input=xml)
        here.wait("vm/node", "Running")
        assert (
            address in blockers(MigrationOperation(here).fail("MigrationRefused"))["GPUsAttached"]
        )
        assert address in objects.condition(here.get("vm/node"), "Migratable")["message"]
        assert address in here.host.dvpnode("drain", "--dry-run").stdout

        here.run("stop", "node")
        assert list(blockers(dry_run(here))) == ["GPUClass"]
        with synthetic_devices(there, cards(2), tmp_path):
            spec = {"runPolicy": "AlwaysOff", "bootloader": "EFI", "gpus": gpus}
            there.start_blank("resident", wait=None, **spec)
            assert until(lambda: claimed(there, "resident")) == [address]
            MigrationOperation(here).complete()
            assert until(lambda: claimed(there)) != [address]
            until(lambda: here.status("gpuclass/any")["free"] == 1)
