apiVersion: dvpnode.io/v1alpha1
kind: GPUClass
metadata: {name: nvidia}
spec:
  selector: {manufacturers: [NVIDIA]}
---
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata: {name: gpus-16}
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu: {cores: 8}
    memory: {size: 900Gi}
    bootloader: EFI
    gpus:
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
      - gpuClassName: nvidia
  rootDisk:
    size: 50Gi
    image: {kind: ClusterVirtualImage, name: debian}
