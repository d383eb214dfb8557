"""The controller of KustomizeBuild. `pipeline.py` shows a reconcile from top to bottom."""
