resources:
  - deployment.yaml
  - service.yaml

configMapGenerator:
  - name: settings
    literals:
      - CURRENCY=EUR
