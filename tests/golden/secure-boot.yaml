# Disks come in the order root, etcd, additional.
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata: {name: secure-boot}
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu: {cores: 17, coreFraction: 50%}
    memory: {size: 8Gi}
    bootloader: EFIWithSecureBoot
  rootDisk:
    size: 20Gi
    image: {kind: ClusterVirtualImage, name: debian}
  additionalDisks: [{size: 100Gi}, {size: 1Ti}]
  etcdDisk: {size: 10Gi}
