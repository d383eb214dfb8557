# The resources that a platform team creates for one tenant. Copy them, and change `team-a` here and in developers.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: team-a
resources:
  - namespace.yaml
  - deployer.yaml
  - developers.yaml
