# A StorageClass for etcd. Its disks are in the agent's state directory, unless the parameter
# `folder` names an entry of [storage-folders].
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: etcd
provisioner: dvpnode.io/local
reclaimPolicy: Retain
parameters:
  format: raw
  provisioning: preallocated
  iops: "3000"
---
apiVersion: virtualization.deckhouse.io/v1alpha2
kind: VirtualDisk
metadata:
  name: data
spec:
  persistentVolumeClaim: {size: 1Gi, storageClassName: etcd}
---
apiVersion: virtualization.deckhouse.io/v1alpha2
kind: VirtualMachineBlockDeviceAttachment
metadata:
  name: data
spec:
  virtualMachineName: worker-1
  blockDeviceRef: {kind: VirtualDisk, name: data}
---
apiVersion: virtualization.deckhouse.io/v1alpha2
kind: VirtualDiskSnapshot
metadata:
  name: data-monday
spec:
  virtualDiskName: data
---
apiVersion: virtualization.deckhouse.io/v1alpha2
kind: VirtualDisk
metadata:
  name: data-restored
spec:
  dataSource:
    type: ObjectRef
    objectRef: {kind: VirtualDiskSnapshot, name: data-monday}
