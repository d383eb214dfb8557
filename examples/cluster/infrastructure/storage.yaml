apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: durable
provisioner: disks.example.com
volumeBindingMode: WaitForFirstConsumer
