# Debian's official cloud image. The sandbox has no network access, but already has `debian`.
apiVersion: virtualization.deckhouse.io/v1alpha2
kind: ClusterVirtualImage
metadata:
  name: debian
spec:
  dataSource:
    type: HTTP
    http:
      url: https://cloud.debian.org/images/cloud/bookworm/latest/debian-12-genericcloud-amd64.qcow2
