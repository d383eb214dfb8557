"""The operator process: startup, leader election, and the wiring of its controllers."""
