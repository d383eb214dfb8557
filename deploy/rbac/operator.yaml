# The operator's ServiceAccount, and permissions for its own state. None allows writing a managed object.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kustodian
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kustodian-operator
rules:
  - apiGroups: [kustodian.dev]
    resources: [kustomizebuilds]
    verbs: [get, list, watch, patch] # patch is for the finalizer
  - apiGroups: [kustodian.dev]
    resources: [kustomizenotifiers]
    verbs: [get, list, watch]
  - apiGroups: [kustodian.dev]
    resources: [kustomizebuilds/status, kustomizenotifiers/status]
    verbs: [patch]
  - apiGroups: [kustodian.dev]
    resources: [kustomizeinventories]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kustodian-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kustodian-operator}
subjects:
  - {kind: ServiceAccount, name: kustodian, namespace: kustodian-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kustodian-own-namespace
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  # The key for inventory digests, created on first use. RBAC cannot restrict `create` by resource name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kustodian-digest-key]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kustodian-own-namespace
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kustodian-own-namespace}
subjects:
  - {kind: ServiceAccount, name: kustodian, namespace: kustodian-system}
