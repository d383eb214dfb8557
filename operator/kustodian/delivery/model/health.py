"""The result of a health check."""

from enum import Enum
from typing import NamedTuple


class HealthStatus(Enum):
    """Whether an object has reached the state that its spec describes."""

    HEALTHY = "Healthy"
    PROGRESSING = "Progressing"
    FAILED = "Failed"


class Health(NamedTuple):
    """A health status and its explanation."""

    status: HealthStatus
    message: str = ""


HEALTHY = Health(HealthStatus.HEALTHY)
MISSING = Health(HealthStatus.PROGRESSING, "it does not exist")
DELETING = Health(HealthStatus.PROGRESSING, "it is being deleted")
UNBOUND = Health(HealthStatus.PROGRESSING, "it is not bound to a PersistentVolume")
UNOBSERVED = Health(HealthStatus.PROGRESSING, "its controller has not observed the latest generation")
SUSPENDED = Health(HealthStatus.HEALTHY, "it is suspended")


def report_progressing(message: str) -> Health:
    """Return the health of an object that is not healthy yet, for the reason in `message`."""
    return Health(HealthStatus.PROGRESSING, message)
