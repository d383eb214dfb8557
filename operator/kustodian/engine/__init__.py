"""The kustomize engine: kustomization files, the resource set, the build pipeline and the plugin API."""
