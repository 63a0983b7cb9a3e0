"""Rollouts on a host with no spare capacity."""

import pytest

from support import hosts, objects
from support.command import until
from support.groups import OFF, Group


@pytest.mark.slow
def test_rollout_without_a_spare_gpu_halts_and_expands_when_one_is_released(
    own_host, add_tiny, tmp_path
):
    """No VM can start with a simulated GPU, so the old instance has no GPU."""
    wrapper = hosts.replaying(hosts.cards(1, node=0, driver="vfio-pci"), tmp_path)
    with own_host(wrapper=wrapper) as space:
        group, gpu = Group(space), {"bootloader": "EFI", "gpus": objects.gpus("any")}
        add_tiny(space)
        space.apply(objects.gpu_class("any"), *objects.blank_machine("holder", **gpu, **OFF))
        group.apply_class()
        group.create(1, "Recreate")
        group.wait_ready(boots=1)
        until(lambda: space.status("vm/holder").get("gpus"))
        qemus = group.qemus()

        space.edit_class(**gpu)
        assert group.wait_state("NoRoomToExpand", "GPU")["phase"] == "Halted"
        assert group.qemus() == qemus

        space.run("delete", "vm/holder")
        group.wait_names(0, 1)
        assert space.qemu_pid("pool-0") == qemus["pool-0"]
        space.run("delete", group.label)
