"""Converts the objects of Flux and Argo CD to builds and notifiers. It writes nothing to a cluster."""
