apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - web.yaml
generators:
  - dashboards.yaml
transformers:
  - mirror.yaml
validators:
  - policy.yaml
