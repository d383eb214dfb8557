apiVersion: kustodian.dev/v1alpha1
kind: KustomizeBuild
metadata:
  name: infrastructure
  namespace: platform
spec:
  serviceAccountName: deployer
  source:
    url: https://git.example.com/platform/cluster.git
    ref: main
    commit: "0000000000000000000000000000000000000000"
    path: infrastructure
