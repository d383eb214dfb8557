"""Reads the cluster and returns an `Observation`. Changes neither the cluster nor the inventory."""
