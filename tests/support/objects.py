"""Small valid objects for tests to start from."""

DVP = "virtualization.deckhouse.io/v1alpha2"
DEDICATED, HUGEPAGES = "dvpnode.io/dedicated-cores", "dvpnode.io/hugepages"
# The memory that Linux reserves for bounce buffers when memory can be hotplugged above 4 GiB.
BOUNCE_BUFFERS_MIB = 64


def make(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def instance_class(
    name,
    image="tiny",
    image_kind="ClusterVirtualImage",
    root="64Mi",
    cores=1,
    memory="256Mi",
    disks=None,
    **machine
):
    return make(
        "deckhouse.io/v1alpha1",
        "DVPInstanceClass",
        name,
        spec={
            "virtualMachine": {
                "virtualMachineClassName": "generic",
                "cpu": {"cores": cores},
                "memory": {"size": memory},
                "bootloader": "BIOS",
                **machine,
            },
            "rootDisk": {"size": root, "image": {"kind": image_kind, "name": image}},
            **(disks or {}),
        },
    )


def instance(name, class_name, **spec):
    return make(
        "dvpnode.io/v1alpha1", "DVPInstance", name, spec={"instanceClassName": class_name, **spec}
    )


def machine(name, *disks, **spec):
    return make(
        DVP,
        "VirtualMachine",
        name,
        spec={
            "virtualMachineClassName": "generic",
            "cpu": {"cores": 1},
            "memory": {"size": "256Mi"},
            "blockDeviceRefs": [{"kind": "VirtualDisk", "name": disk} for disk in disks],
            **spec,
        },
    )


def disk(name, size="64Mi", image=None, kind="ClusterVirtualImage", **claim):
    spec = {"persistentVolumeClaim": {"size": size, **claim}}
    if image:
        spec["dataSource"] = {"type": "ObjectRef", "objectRef": {"kind": kind, "name": image}}
    return make(DVP, "VirtualDisk", name, spec=spec)


def image(name, url, kind="VirtualImage", **http):
    return make(
        DVP, kind, name, spec={"dataSource": {"type": "HTTP", "http": {"url": url, **http}}}
    )


def image_of(name, source_kind, source, kind="VirtualImage"):
    reference = {"kind": source_kind, "name": source}
    return make(DVP, kind, name, spec={"dataSource": {"type": "ObjectRef", "objectRef": reference}})


def snapshot(name, disk_name, **spec):
    return make(DVP, "VirtualDiskSnapshot", name, spec={"virtualDiskName": disk_name, **spec})


def attachment(name, machine_name, device, kind="VirtualDisk"):
    spec = {"virtualMachineName": machine_name, "blockDeviceRef": {"kind": kind, "name": device}}
    return make(DVP, "VirtualMachineBlockDeviceAttachment", name, spec=spec)


def machine_class(name, cpu_type="Host", cpu=None, **spec):
    return make(
        DVP, "VirtualMachineClass", name, spec={"cpu": {"type": cpu_type, **(cpu or {})}, **spec}
    )


def blank_machine(name, **spec):
    """Returns a blank disk and a VM that boots nothing and stops immediately."""
    return disk(name), machine(name, name, **{"terminationGracePeriodSeconds": 0, **spec})


def address(name, static_ip=None):
    spec = {"type": "Static", "staticIP": static_ip} if static_ip else {"type": "Auto"}
    return make(DVP, "VirtualMachineIPAddress", name, spec=spec)


def priority_class(name, value, **fields):
    return make("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def operation(name, machine_name, operation_type, **spec):
    spec = {"virtualMachineName": machine_name, "type": operation_type, **spec}
    return make(DVP, "VirtualMachineOperation", name, spec=spec)


def storage_class(name, **parameters):
    fields = {"provisioner": "dvpnode.io/local", "parameters": parameters}
    return make("storage.k8s.io/v1", "StorageClass", name, **fields)


def gpu_class(name, **selector):
    return make("dvpnode.io/v1alpha1", "GPUClass", name, spec={"selector": selector})


def gpus(*class_names):
    return [{"gpuClassName": name} for name in class_names]


def secret(name, **strings):
    return make("v1", "Secret", name, stringData=strings)


def with_metadata(obj, **metadata):
    return {**obj, "metadata": {**obj["metadata"], **metadata}}


def condition(obj, name):
    return next(each for each in obj["status"]["conditions"] if each["type"] == name)


def is_observed(obj):
    return obj["status"]["observedGeneration"] == obj["metadata"]["generation"]
