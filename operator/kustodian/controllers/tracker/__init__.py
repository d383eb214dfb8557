"""The tracker: moves `spec.source.commit` of the builds that have `spec.track`."""
