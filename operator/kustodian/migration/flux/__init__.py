"""Converts the objects of Flux."""
