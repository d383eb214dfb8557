"""Renders a build spec to Kubernetes objects, in the CLI process or in the operator's workers."""
