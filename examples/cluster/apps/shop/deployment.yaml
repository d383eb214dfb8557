apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: ${SHOP_REPLICAS}
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
        - name: shop
          image: shop
          env:
            - name: REGION
              value: ${REGION}
          envFrom:
            - secretRef:
                name: login
