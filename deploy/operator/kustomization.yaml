# One operator instance. Each additional shard includes this directory with another name suffix and instance label.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kustodian-system
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: kustodian
      app.kubernetes.io/instance: kustodian
images:
  - name: kustodian
    newTag: 0.1.0
resources:
  - deployment.yaml
  - disruption-budget.yaml
  - service.yaml
