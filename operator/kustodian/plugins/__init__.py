"""The builtin plugins, SOPS decryption, and the discovery and execution of external plugins."""
