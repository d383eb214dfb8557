# The root build also renders this file, but never updates its own source: a commit cannot contain its own SHA.
apiVersion: kustodian.dev/v1alpha1
kind: KustomizeBuild
metadata:
  name: root
  namespace: platform
spec:
  serviceAccountName: deployer
  source:
    url: https://git.example.com/platform/cluster.git
    ref: main
    commit: "0000000000000000000000000000000000000000"
    path: clusters/production
