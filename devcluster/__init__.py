"""Real Kubernetes and git servers on loopback, shared by the demo, the tests and the benchmarks."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
