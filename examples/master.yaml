# A control-plane node with Secure Boot, an etcd disk, an extra disk and user data from a Secret.
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata:
  name: master
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu:
      cores: 4
    memory:
      size: 8Gi
    bootloader: EFIWithSecureBoot
    runPolicy: AlwaysOn
    additionalLabels:
      role: master
  rootDisk:
    size: 40Gi
    image:
      kind: ClusterVirtualImage
      name: debian
  etcdDisk:
    size: 15Gi
  additionalDisks:
    - size: 100Gi
---
apiVersion: v1
kind: Secret
metadata:
  name: master-bootstrap
stringData:
  userData: |
    #cloud-config
    timezone: Etc/UTC
---
apiVersion: dvpnode.io/v1alpha1
kind: DVPInstance
metadata:
  name: master-0
spec:
  instanceClassName: master
  updatePolicy: Manual
  cloudInit:
    secretName: master-bootstrap
