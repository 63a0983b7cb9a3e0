# The smallest fraction, and memory in decimal units.
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata: {name: bios}
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu: {cores: 1, coreFraction: 5%}
    memory: {size: 4G}
    bootloader: BIOS
  rootDisk:
    size: 20Gi
    image: {kind: ClusterVirtualImage, name: debian}
