"""Plugins that are Python classes and run in process."""
