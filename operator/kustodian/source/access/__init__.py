"""The credentials and egress rules with which servers are contacted, as the CLI user or as a tenant."""
