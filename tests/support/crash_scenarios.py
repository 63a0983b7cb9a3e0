"""Scenarios during which the agent is killed.

A scenario creates the initial state and returns a function, `act`, which sends the requests under
test and waits until they have taken effect.
"""

from support import groups, objects
from support.command import until

NO_GRACE_PERIOD = {"terminationGracePeriodSeconds": 0}


def reach(client, label, **wanted):
    until(lambda: wanted.items() <= client.status(label).items(), interval=0.02)


def start(client, name="node", **spec):
    client.create(*objects.blank_machine(name, **spec))
    reach(client, f"vm/{name}", phase="Running")


def holds(client, label, condition):
    return groups.holds({"status": client.status(label)}, condition)


def blank_class(client):
    """Creates a class with a blank cached image and an etcd disk. Returns an instance manifest."""
    etcd = {"etcdDisk": {"size": "8Mi"}}
    client.create(objects.instance_class(client.space.name, image="blank", disks=etcd))
    return objects.instance("node", client.space.name, cloudInit={"userData": "#cloud-config\n"})


def create(client):
    instance = blank_class(client)

    def act():
        client.create(instance)
        reach(client, "instance/node", phase="Running")

    return act


def delete(client):
    create(client)()

    def act():
        client.delete("instance/node")
        until(lambda: not client.items("instance"), interval=0.02)

    return act


def update(client):
    """Edits the class in a way that requires a restart of the VM."""
    create(client)()
    client.edit("vm/node", **NO_GRACE_PERIOD)
    generation = client.items("vm")[0]["metadata"]["generation"]

    def act():
        client.edit(f"class/{client.space.name}", virtualMachine={"memory": {"size": "128Mi"}})
        until(lambda: client.status("vm/node")["observedGeneration"] > generation, interval=0.02)
        until(lambda: holds(client, "vm/node", "ConfigurationApplied"), interval=0.02)
        reach(client, "vm/node", phase="Running")

    return act


def recreate(client):
    create(client)()
    client.edit("vm/node", **NO_GRACE_PERIOD)
    client.edit("instance/node", updatePolicy="Recreate")
    old = client.items("vm")[0]["metadata"]["uid"]

    def act():
        client.edit(f"class/{client.space.name}", rootDisk={"size": "128Mi"})
        until(lambda: {each["metadata"]["uid"] for each in client.items("vm")} - {old})
        reach(client, "instance/node", phase="Running")

    return act


def resize(client):
    start(client)

    def act():
        client.edit("vd/node", persistentVolumeClaim={"size": "128Mi"})
        client.edit("vm/node", cpu={"cores": 2}, memory={"size": "512Mi"})
        reach(client, "vd/node", capacity="128Mi", phase="Ready")
        reach(client, "vm/node", observedGeneration=2)
        until(lambda: holds(client, "vm/node", "ConfigurationApplied"), interval=0.02)

    return act


def attach(client):
    start(client)

    def act():
        client.create(objects.disk("data"), objects.attachment("data", "node", "data"))
        reach(client, "vmbda/data", phase="Attached")

    return act


def snapshot(client):
    start(client)

    def act():
        client.create(objects.snapshot("copy", "node", requiredConsistency=False))
        reach(client, "vds/copy", phase="Ready")

    return act


def stop(client):
    start(client)

    def act():
        client.create(objects.operation("stop", "node", "Stop"))
        reach(client, "vmop/stop", phase="Completed")

    return act


def preempt(client):
    """The host has capacity for two VMs."""
    client.create(objects.priority_class("high", 10), objects.priority_class("low", -1))
    start(client, "bystander")
    start(client, "victim", priorityClassName="low")

    def act():
        start(client, "urgent", priorityClassName="high")
        reach(client, "vm/victim", phase="Pending")

    return act


def rollout(client, policy="Recreate"):
    name = client.space.name
    client.create(objects.instance_class(name, memory="128Mi", disks={"etcdDisk": {"size": "8Mi"}}))
    client.create(groups.manifest("pool", name, 1, policy))
    reach(client, "group/pool", phase="Ready", readyReplicas=1)

    def act():
        client.edit(f"class/{name}", virtualMachine={"memory": {"size": "144Mi"}})
        reach(client, "group/pool", phase="Ready", readyReplicas=1, classGeneration=2)
        # The guest agent becomes ready after the guest has its address.
        until(lambda: all(groups.holds(each, "AgentReady") for each in client.items("vm")))

    return act


def rollout_in_place(client):
    return rollout(client, "InPlace")


def reassign_gpus(client):
    """The host has two synthetic GPUs. No guest can start with them, so all VMs stay stopped."""

    def create_vm_with_gpus(name, count):
        gpus = objects.gpus(*["any"] * count)
        client.create(*objects.blank_machine(name, bootloader="EFI", gpus=gpus, **groups.OFF))
        reach(client, f"vd/{name}", phase="Ready")

    def has_gpus(name):
        return client.status(f"vm/{name}").get("gpus")

    client.create(objects.gpu_class("any"))
    create_vm_with_gpus("holder", 2)
    until(lambda: has_gpus("holder"))
    create_vm_with_gpus("first", 1)
    create_vm_with_gpus("second", 1)

    def act():
        client.delete("vm/holder")
        until(lambda: has_gpus("first") and has_gpus("second"), interval=0.02)

    return act


SCENARIOS = [create, update, resize, attach, snapshot, stop, preempt, rollout, rollout_in_place]
SCENARIOS += [delete, reassign_gpus, recreate]
BOOT_A_GUEST = [rollout, rollout_in_place]
