"""The web page of `kustodian dashboard`. It reads and writes the cluster with the user's own identity."""
