"""A generic Kubernetes client on plain dicts: credentials, transport, API verbs, discovery and informers."""
