namespace: shop

resources:
  - database.yaml
  - login.sops.yaml
  - migration.yaml
  - deployment.yaml
  - service.yaml

images:
  - name: shop
    newName: registry.example.com/shop
    newTag: 1.0.0
  - name: shop-migrations
    newName: registry.example.com/shop-migrations
    newTag: 1.0.0
