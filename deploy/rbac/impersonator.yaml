# The operator impersonates a build's ServiceAccount to read and write its objects. This role includes
# the most privileged ServiceAccount in the cluster: components/named-accounts restricts it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kustodian-impersonator
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kustodian-impersonator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kustodian-impersonator}
subjects:
  - {kind: ServiceAccount, name: kustodian, namespace: kustodian-system}
