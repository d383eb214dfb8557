# Alerts for the Prometheus Operator. The `spec` of rules.yaml is also a rule file for a plain Prometheus.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rules.yaml
