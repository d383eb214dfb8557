apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-settings
  namespace: platform
data:
  REGION: eu-west
  SHOP_REPLICAS: "2"
