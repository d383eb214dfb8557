"""Delivers a rendered set of objects to the cluster: observe, plan, apply and prune.

Only `observe`, `execute` and `clients` send requests. `planning` and the packages below it perform no I/O.
"""
