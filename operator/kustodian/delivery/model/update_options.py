"""What a dry run determined about the update of an object, so that the apply sends the same requests."""

from dataclasses import dataclass

from kustodian.delivery.model.field_managers import TakeoverScope
from kustodian.kube.managed_fields import ManagedFieldPath


@dataclass(frozen=True, slots=True)
class UpdateOptions:
    """The inputs of `build_update` that follow from neither the rendered nor the live object."""

    takeover_scope: TakeoverScope = TakeoverScope.KUBECTL
    is_autoscaled: bool = False
    """Whether a HorizontalPodAutoscaler targets the object, which then keeps its live replica count."""
    incompatible_defaults: tuple[ManagedFieldPath, ...] = ()
    """The defaulted fields of the live object that the API server rejected along with the render."""
    has_conversion_error: bool = False
    """Whether the API server failed to convert the object to the version of a managedFields entry."""
