apiVersion: v1
kind: Service
metadata:
  name: kustodian
spec:
  clusterIP: None # headless, so that each replica is scraped individually
  ports:
    - {name: http, port: 8080, targetPort: http}
