"""Resolves the remote inputs of a kustomization, either floating or pinned."""
