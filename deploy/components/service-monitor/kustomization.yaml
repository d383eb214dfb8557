# Configures the Prometheus Operator to scrape every replica of every shard, as the job `kustodian`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service-monitor.yaml
