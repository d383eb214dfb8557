resources:
  - ../base
  - preview.yaml

generators:
  - database.yaml

images:
  - name: shop
    newName: registry.example.com/shop
    newTag: 1.0.0

patches:
  - target:
      kind: Deployment
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/envFrom/-
        value: {secretRef: {name: database}}
