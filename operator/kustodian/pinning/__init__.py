"""Discovers and updates the commit and the pins of a KustomizeBuild."""
