# A group of ephemeral workers. Editing the class or the template replaces them one at a time.
# The sandbox already has the image `debian`. On other hosts, apply image.yaml too.
apiVersion: deckhouse.io/v1alpha1
kind: DVPInstanceClass
metadata:
  name: pool-worker
spec:
  virtualMachine:
    virtualMachineClassName: generic
    cpu:
      cores: 1
    memory:
      size: 1Gi
  rootDisk:
    size: 10Gi
    image:
      kind: ClusterVirtualImage
      name: debian
---
apiVersion: dvpnode.io/v1alpha1
kind: DVPInstanceGroup
metadata:
  name: workers
spec:
  replicas: 2
  template:
    spec:
      instanceClassName: pool-worker
      updatePolicy: Recreate
      cloudInit:
        userData: |
          #cloud-config
          runcmd:
            - echo "{{ instance.name }} has the index {{ instance.index }}" | tee /etc/motd
  rollout:
    maxExpansion: 1
    maxUnavailable: 0
