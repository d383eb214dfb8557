apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    kustomize.toolkit.fluxcd.io/force: enabled
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: shop-migrations
          envFrom:
            - secretRef:
                name: login
