apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 1
  selector:
    matchLabels:
      app: billing
  template:
    metadata:
      labels:
        app: billing
    spec:
      containers:
        - name: billing
          image: registry.example.com/billing:2.3.0
          envFrom:
            - configMapRef:
                name: settings
          volumeMounts:
            - {name: invoices, mountPath: /var/lib/invoices}
      volumes:
        - name: invoices
          persistentVolumeClaim:
            claimName: invoices
