# Past 255 APIC ids, a guest needs an IOMMU with extended interrupts.
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata: {name: many-cores}
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu: {cores: 256}
    memory: {size: 1Ti}
  rootDisk:
    size: 20Gi
    image: {kind: ClusterVirtualImage, name: debian}
