"""State that the build controller derives from the cluster, and keeps between reconciles."""
