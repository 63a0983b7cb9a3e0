apiVersion: dvpnode.io/v1alpha1
kind: GPUClass
metadata: {name: nvidia}
spec:
  selector: {manufacturers: [NVIDIA]}
---
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata: {name: gpus-2}
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu: {cores: 2}
    memory: {size: 64Gi}
    bootloader: EFI
    gpus:
      - gpuClassName: nvidia
      - gpuClassName: nvidia
  rootDisk:
    size: 50Gi
    image: {kind: ClusterVirtualImage, name: debian}
