resources:
  - account.yaml
  - settings.yaml
  - root.yaml
  - infrastructure.yaml
  - apps.yaml
