"""`kustodian init`: runs a pipeline of patterns on one state, and writes the files of the final state."""
