"""Kubernetes objects as plain values: YAML parsing and serialization, identity and field paths."""
