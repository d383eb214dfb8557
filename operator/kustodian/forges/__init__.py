"""Reads and writes commit statuses, with one file for each forge."""
