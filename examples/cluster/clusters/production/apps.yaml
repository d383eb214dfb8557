apiVersion: kustodian.dev/v1alpha1
kind: KustomizeBuild
metadata:
  name: shop
  namespace: platform
spec:
  serviceAccountName: deployer
  source:
    url: https://git.example.com/platform/cluster.git
    ref: main
    commit: "0000000000000000000000000000000000000000"
    path: apps/shop
  dependsOn:
    - name: infrastructure
  substitute:
    from:
      - {kind: ConfigMap, name: cluster-settings}
  # The Deployment rolls out only after the migration Job completes, with no change to the manifests.
  overlay:
    patches:
      - patch: |
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: shop
            namespace: shop
            annotations:
              kustodian.dev/wave: "1"
---
apiVersion: kustodian.dev/v1alpha1
kind: KustomizeBuild
metadata:
  name: billing
  namespace: platform
spec:
  serviceAccountName: deployer
  source:
    url: https://git.example.com/platform/cluster.git
    ref: main
    commit: "0000000000000000000000000000000000000000"
    path: apps/billing
  dependsOn:
    - name: infrastructure
  substitute:
    from:
      - {kind: ConfigMap, name: cluster-settings}
