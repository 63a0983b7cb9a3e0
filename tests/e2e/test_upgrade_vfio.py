"""An upgrade while a VM runs with a GPU, on a host with real VFIO; see support/rig.py."""

import re

import pytest

from support import objects
from support.api import call, is_idle
from support.daemons import AGENT_TROUBLE, answers
from support.releases import changes, current, list_objects, served_kinds, using
from support.rig import bindings, booted, log_of_agent, on_vfio, slowly
from support.space import Space

pytest_plugins = ["support.releases"]
pytestmark = [pytest.mark.slow, pytest.mark.upgrade]

# This GPU shares its IOMMU group with an audio function.
GPU, AUDIO = "0000:48:00.0", "0000:48:00.1"


def vm_with_gpu(name):
    return objects.blank_machine(name, gpus=objects.gpus("one"))


def install(rig, program):
    rig.run(
        f'cd "${{DVPNODE_PIDFILE%/*}}/bin" && cp {program} new && mv new dvpnode &&'
        'kill $(<"$DVPNODE_PIDFILE")'
    )
    slowly(lambda: log_of_agent(rig).count("connected to libvirt") == 2 and answers())
    rig.run(f'cmp {program} /proc/$(<"$DVPNODE_PIDFILE")/exe')


def test_gpu_stays_with_its_vm_and_goes_back_to_its_host_driver_afterwards(release):
    space, current_program = Space("default"), current()
    with using(release), booted() as rig:
        unbound = bindings(rig)
        space.apply(objects.gpu_class("one", addresses=[GPU]), *vm_with_gpu("first"))
        slowly(lambda: space.phases()["first"] == "Running")
        space.apply(*vm_with_gpu("second"))
        slowly(lambda: space.status("vm/second")["summary"]["state"] == "WaitingForGPUs")
        slowly(is_idle)
        kinds, show_pid = served_kinds(call), f"cat /run/libvirt/qemu/{space.domain('first')}.pid"
        before, pid = list_objects(call, kinds), rig.run(show_pid)

        install(rig, current_program)
        slowly(is_idle)
        assert changes(before, list_objects(call, kinds)) == []
        assert rig.run(show_pid) == pid and on_vfio(rig) == [GPU, AUDIO]

        # Only the released agent has seen which drivers the two functions had.
        space.run("delete", "vm/second")
        space.run("delete", "vm/first")
        assert bindings(rig) == unbound
        assert not re.search(AGENT_TROUBLE, log_of_agent(rig), re.M)
