apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kustodian-system
labels:
  - pairs:
      app.kubernetes.io/name: kustodian
resources:
  - operator.yaml
  - watcher.yaml
  - impersonator.yaml
  - users.yaml
