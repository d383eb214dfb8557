apiVersion: v1
kind: Service
metadata:
  name: kustodian-webhooks
  namespace: kustodian-system
spec:
  selector:
    app.kubernetes.io/name: kustodian
  ports:
    - {name: webhooks, port: 80, targetPort: webhooks}
