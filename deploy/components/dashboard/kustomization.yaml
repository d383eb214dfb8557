# For a Grafana whose sidecar loads labelled ConfigMaps. Without the sidecar, import kustodian.json.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: kustodian-dashboard
    namespace: kustodian-system
    files: [kustodian.json]
    options:
      disableNameSuffixHash: true
      labels:
        app.kubernetes.io/name: kustodian
        grafana_dashboard: "1"
