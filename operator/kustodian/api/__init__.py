"""The models of KustomizeBuild and KustomizeInventory, from which the CRDs are generated."""
