apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: invoices
spec:
  storageClassName: durable
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
