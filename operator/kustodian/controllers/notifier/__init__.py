"""The control loop of KustomizeNotifier.

Every shard reconciles every notifier, and records the state of its own builds in the notifier's status. All
writes are conditional on the resourceVersion, so a transition is queued once, and one shard sends at a time.
"""
