# Drift detection and health checks watch the metadata of every kind that builds deploy.
# RBAC cannot restrict a watch to metadata: this role can read every object, including Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kustodian-watcher
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kustodian-watcher
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kustodian-watcher}
subjects:
  - {kind: ServiceAccount, name: kustodian, namespace: kustodian-system}
