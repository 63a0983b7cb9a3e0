# EFI with Secure Boot off, and a whole core's weight for each core.
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata: {name: defaults}
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu: {cores: 4}
    memory: {size: 4Gi}
  rootDisk:
    size: 20Gi
    image: {kind: ClusterVirtualImage, name: debian}
