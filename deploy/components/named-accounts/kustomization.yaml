# Restricts impersonation to ServiceAccounts named `deployer`, in any namespace.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ClusterRole, name: kustodian-impersonator}
    patch: |
      - op: add
        path: /rules/0/resourceNames
        value: [deployer]
