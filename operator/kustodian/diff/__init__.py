"""Computes what a spec would change, compared with the cluster or with an earlier render."""
