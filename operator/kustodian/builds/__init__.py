"""Queries, actions and views on the KustomizeBuilds of a cluster, shared by the CLI and the operator."""
