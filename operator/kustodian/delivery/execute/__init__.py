"""Writes to the cluster: applies and deletes objects."""
