"""The settings of a build that determine how its objects are delivered."""

from collections.abc import Sequence
from dataclasses import dataclass

from kustodian.api.names import NamespacedName
from kustodian.api.spec import BuildSpec, IgnoreRule
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.directives import get_field_manager


@dataclass(frozen=True, slots=True)
class DeliveryPolicy:
    """The identity of a build, and the fields of its spec that delivery reads."""

    build_key: NamespacedName
    field_manager: str
    hasher: KeyedHasher
    service_account_name: str
    requires_approval: bool
    corrects_drift: bool
    prune: str
    wait: bool
    ignore: Sequence[IgnoreRule]
    operator_namespace: str
    is_build_deleted: bool = False

    @classmethod
    def from_spec(
        cls,
        build_key: NamespacedName,
        spec: BuildSpec,
        hasher: KeyedHasher,
        operator_namespace: str = "kustodian-system",
    ) -> DeliveryPolicy:
        """Create the policy of the build `build_key` from its `spec`."""
        return cls(
            build_key=build_key,
            field_manager=get_field_manager(build_key),
            hasher=hasher,
            service_account_name=spec.service_account_name,
            requires_approval=spec.approval == "Manual",
            corrects_drift=spec.drift != "Report",
            prune=spec.prune,
            wait=spec.wait,
            ignore=spec.ignore,
            operator_namespace=operator_namespace,
        )
