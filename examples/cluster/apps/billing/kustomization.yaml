namespace: billing

resources:
  - invoices.yaml
  - deployment.yaml

configMapGenerator:
  - name: settings
    literals:
      - REGION=${REGION}
      - CURRENCY=${CURRENCY:=EUR}
