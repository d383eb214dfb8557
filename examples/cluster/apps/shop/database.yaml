apiVersion: data.example.com/v1
kind: Database
metadata:
  name: orders
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  region: ${REGION}
