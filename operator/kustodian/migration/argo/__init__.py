"""Converts the objects of Argo CD."""
