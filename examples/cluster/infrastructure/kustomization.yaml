resources:
  - namespaces.yaml
  - storage.yaml
  - databases.yaml
