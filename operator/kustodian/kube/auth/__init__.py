"""The ways in which a kubeconfig's user obtains a credential."""
