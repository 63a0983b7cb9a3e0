apiVersion: v1
kind: Namespace
metadata:
  name: dvpnode-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# A host authenticates as this account, or with a certificate of the group dvpnode:hosts.
apiVersion: v1
kind: ServiceAccount
metadata: {name: dvpnode-host, namespace: dvpnode-system}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dvpnode-host}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, create, patch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
- {apiGroups: [dvpnode.io], resources: [dvpinstances], verbs: [get, list, watch]}
- {apiGroups: [dvpnode.io], resources: [dvpinstances/status], verbs: [patch]}
- {apiGroups: [dvpnode.io], resources: [gpuclasses], verbs: [list, watch]}
# Lets a host distinguish deleting an instance from deleting its CRD, which keeps the disks.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [dvpinstances.dvpnode.io, dvpinstancegroups.dvpnode.io]
  verbs: [get]
- {apiGroups: [deckhouse.io], resources: [dvpinstanceclasses], verbs: [list, watch]}
- apiGroups: [virtualization.deckhouse.io]
  resources:
  - clustervirtualimages
  - virtualdisks
  - virtualimages
  - virtualmachineclasses
  - virtualmachineipaddresses
  verbs: [list, watch]
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dvpnode-host, namespace: kube-node-lease}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dvpnode-leader}
rules:
- {apiGroups: [dvpnode.io], resources: [dvpinstances], verbs: [create, patch, delete]}
- {apiGroups: [dvpnode.io], resources: [dvpinstancegroups], verbs: [list, watch]}
- {apiGroups: [dvpnode.io], resources: [dvpinstancegroups/status], verbs: [patch]}
# Some clusters require this permission for setting blockOwnerDeletion.
- {apiGroups: [dvpnode.io], resources: [dvpinstancegroups/finalizers], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dvpnode-leader, namespace: dvpnode-system}
rules:
- {apiGroups: [""], resources: [pods], verbs: [list, watch, create, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch]}
---
# Bound in each namespace where instances and images may refer to Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dvpnode-secrets}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
---
# Limits which Nodes, Leases and Pods a host may write, which RBAC cannot express.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: dvpnode-hosts}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [nodes, nodes/status]}
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    - {apiGroups: [coordination.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [leases]}
  matchConditions:
  - name: by-a-host
    expression: >-
      'dvpnode:hosts' in request.userInfo.groups ||
      request.userInfo.username == 'system:serviceaccount:dvpnode-system:dvpnode-host'
  validations:
  - message: a dvpnode host may write only Nodes and Leases with the label dvpnode.io/host
    expression: >-
      request.resource.resource == 'pods' ||
      [object, oldObject].all(each, each == null ||
      (has(each.metadata.labels) && 'dvpnode.io/host' in each.metadata.labels))
  - message: a dvpnode host may make only Pods that cannot run
    expression: >-
      request.resource.resource != 'pods' ||
      (!has(object.spec.initContainers) && object.spec.containers.all(each,
      each.image == 'dvpnode.invalid/placement' && each.imagePullPolicy == 'Never'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: dvpnode-hosts}
spec: {policyName: dvpnode-hosts, validationActions: [Deny]}
---
# Denies orphaning deletions. On a host they keep the disks, but from the cluster that option
# would never reach the host.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: dvpnode-deletion}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [dvpnode.io], apiVersions: ["*"], operations: [DELETE], resources: [dvpinstances]}
  validations:
  - message: >-
      deleting an instance in the cluster deletes its disks; to keep them, first run
      dvpnode delete --cascade=orphan on its host
    expression: >-
      request.options != null && has(request.options.propagationPolicy)
      ? request.options.propagationPolicy != 'Orphan'
      : request.options != null && has(request.options.orphanDependents)
      ? !request.options.orphanDependents
      : !has(oldObject.metadata.finalizers) || !('orphan' in oldObject.metadata.finalizers)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: dvpnode-deletion}
spec: {policyName: dvpnode-deletion, validationActions: [Deny]}
