apiVersion: platform.example.com/v1
kind: GrafanaDashboards
metadata:
  name: dashboards
folder: Shop
files:
  - dashboards/checkout.json
