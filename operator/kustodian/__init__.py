"""Kustodian renders a pinned commit as kustomize does, and applies it to Kubernetes."""
