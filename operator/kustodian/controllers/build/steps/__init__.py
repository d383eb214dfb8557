"""The steps of a reconcile. Each takes the `ReconcileContext` and returns its decision."""
