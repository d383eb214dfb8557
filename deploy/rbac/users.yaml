# Aggregated to the built-in `view`, `edit` and `admin` ClusterRoles. Neither grants write permission on a
# status or an inventory, because the operator prunes the objects that an inventory lists.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kustodian-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kustodian.dev]
    resources: [kustomizebuilds, kustomizebuilds/status, kustomizeinventories, kustomizenotifiers]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kustodian-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [kustodian.dev]
    resources: [kustomizebuilds, kustomizenotifiers]
    verbs: [create, update, patch, delete, deletecollection]
---
# `kustodian status` and the dashboard judge objects by the same default health checks as the operator.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kustodian-health-checks
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kustodian-health-checks]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kustodian-health-checks
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kustodian-health-checks}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
