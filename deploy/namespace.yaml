apiVersion: v1
kind: Namespace
metadata:
  name: kustodian-system
  labels:
    app.kubernetes.io/name: kustodian
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
