apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kustodian
  namespace: kustodian-system
  labels:
    app.kubernetes.io/name: kustodian
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kustodian
  jobLabel: app.kubernetes.io/name
  endpoints:
    - {port: http, path: /metrics, interval: 30s}
