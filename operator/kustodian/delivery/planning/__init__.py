"""Decides what to apply and prune, and records the decisions in the in-memory inventory."""
