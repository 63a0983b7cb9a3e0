# See kvm-bridge.conf.
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata: {name: kvm-bridge}
spec:
  virtualMachine:
    virtualMachineClassName: passthrough
    cpu: {cores: 12}
    memory: {size: 2Gi}
  rootDisk:
    size: 20Gi
    image: {kind: ClusterVirtualImage, name: debian}
---
apiVersion: virtualization.deckhouse.io/v1alpha2
kind: VirtualMachineClass
metadata: {name: passthrough}
spec: {cpu: {type: HostPassthrough}}
---
apiVersion: dvpnode.io/v1alpha1
kind: DVPInstance
metadata: {name: worker-1, namespace: cluster-a}
spec: {instanceClassName: kvm-bridge}
