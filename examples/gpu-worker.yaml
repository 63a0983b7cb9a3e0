# A node with two H100s. For your own GPUs, see `dvpnode inspect gpus --suggest-classes`.
apiVersion: dvpnode.io/v1alpha1
kind: GPUClass
metadata:
  name: nvidia-h100
spec:
  selector:
    manufacturers: [NVIDIA]
    includeNames: ["*H100*"]
---
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata:
  name: gpu-worker
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu:
      cores: 16
    memory:
      size: 128Gi
    gpus:
      - gpuClassName: nvidia-h100
      - gpuClassName: nvidia-h100
  rootDisk:
    size: 100Gi
    image:
      kind: ClusterVirtualImage
      name: debian
---
apiVersion: dvpnode.io/v1alpha1
kind: DVPInstance
metadata:
  name: gpu-1
spec:
  instanceClassName: gpu-worker
