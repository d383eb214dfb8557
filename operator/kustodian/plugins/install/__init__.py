"""The implementation of `kustodian plugin install`, `list` and `remove`."""
