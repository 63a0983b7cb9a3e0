# A DVPInstanceClass, and one instance that is created from it.
# The sandbox already has the image `debian`. On other hosts, apply image.yaml too.
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata:
  name: worker
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu:
      cores: 2
      coreFraction: 50%
    memory:
      size: 1Gi
  rootDisk:
    size: 10Gi
    image:
      kind: ClusterVirtualImage
      name: debian
---
apiVersion: dvpnode.io/v1alpha1
kind: DVPInstance
metadata:
  name: worker-1
spec:
  instanceClassName: worker
  cloudInit:
    userData: |
      #cloud-config
      runcmd:
        - echo "cloud-init has run on $(hostname)" | tee /etc/motd
