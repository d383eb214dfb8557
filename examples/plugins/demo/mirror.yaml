apiVersion: platform.example.com/v1
kind: RegistryMirror
metadata:
  name: mirror
mirrors:
  docker.io: mirror.example.com/hub
