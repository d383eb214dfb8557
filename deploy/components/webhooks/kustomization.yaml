# Serves webhooks on a port and a Service of their own, so that an Ingress exposes neither metrics nor probes.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: kustodian
        namespace: kustodian-system
      spec:
        template:
          spec:
            containers:
              - name: operator
                env:
                  - {name: KUSTODIAN_WEBHOOK_LISTEN, value: ":9292"}
                ports:
                  - {name: webhooks, containerPort: 9292}
