"""What the agent is killed in the middle of. A story sets the scene, and returns the act.

An act sends its requests, and returns once their effect has come about.
"""

from support import groups, objects
from support.command import until

AT_ONCE = {"terminationGracePeriodSeconds": 0}


def reach(client, label, **wanted):
    until(lambda: wanted.items() <= client.status(label).items(), interval=0.02)


def start(client, name="node", **spec):
    client.create(*objects.blank_machine(name, **spec))
    reach(client, f"vm/{name}", phase="Running")


def holds(client, label, condition):
    return groups.holds({"status": client.status(label)}, condition)


def blank_class(client):
    """Its instances boot nothing, and have a root disk on a cached image, and an etcd disk."""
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
    """It takes a restart."""
    create(client)()
    client.edit("vm/node", **AT_ONCE)
    generation = client.items("vm")[0]["metadata"]["generation"]

    def act():
        client.edit(f"class/{client.space.name}", virtualMachine={"memory": {"size": "128Mi"}})
        until(lambda: client.status("vm/node")["observedGeneration"] > generation, interval=0.02)
        until(lambda: holds(client, "vm/node", "ConfigurationApplied"), interval=0.02)
        reach(client, "vm/node", phase="Running")

    return act


def recreate(client):
    create(client)()
    client.edit("vm/node", **AT_ONCE)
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
    """The host has room for two."""
    client.create(objects.priority_class("high", 10), objects.priority_class("low", -1))
    start(client, "bystander")
    start(client, "victim", priorityClassName="low")

    def act():
        start(client, "urgent", priorityClassName="high")
        reach(client, "vm/victim", phase="Pending")

    return act


def roll(client, policy="Recreate"):
    name = client.space.name
    client.create(objects.instance_class(name, memory="128Mi", disks={"etcdDisk": {"size": "8Mi"}}))
    client.create(groups.manifest("pool", name, 1, policy))
    reach(client, "group/pool", phase="Ready", readyReplicas=1)

    def act():
        client.edit(f"class/{name}", virtualMachine={"memory": {"size": "144Mi"}})
        reach(client, "group/pool", phase="Ready", readyReplicas=1, classGeneration=2)
        # The guest's agent comes up after its address.
        until(lambda: all(groups.holds(each, "AgentReady") for each in client.items("vm")))

    return act


def rollout_in_place(client):
    return roll(client, "InPlace")


def hand_on_gpus(client):
    """The host has two made-up GPUs. No guest could start with those, so all are kept off."""

    def want(name, count):
        gpus = objects.gpus(*["any"] * count)
        client.create(*objects.blank_machine(name, bootloader="EFI", gpus=gpus, **groups.OFF))
        reach(client, f"vd/{name}", phase="Ready")

    def has_gpus(name):
        return client.status(f"vm/{name}").get("gpus")

    client.create(objects.gpu_class("any"))
    want("holder", 2)
    until(lambda: has_gpus("holder"))
    want("first", 1)
    want("second", 1)

    def act():
        client.delete("vm/holder")
        until(lambda: has_gpus("first") and has_gpus("second"), interval=0.02)

    return act


SCENARIOS = [create, update, resize, attach, snapshot, stop, preempt, roll, rollout_in_place, delete]
SCENARIOS += [hand_on_gpus, recreate]
