"""Selects the commit that `spec.track.require` allows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kustodian.api.build import KustomizeBuild
from kustodian.api.spec import parse_duration
from kustodian.builds.input_references import read_secret
from kustodian.kube.client import Client
from kustodian.source.access.egress_policy import EgressPolicy

if TYPE_CHECKING:
    from kustodian.forges.required_statuses import CommitSelection, StatusChecker


class PromotionGate:
    """Asks the forge of each build, with the Secret that its ServiceAccount reads through `client`."""

    def __init__(self, client: Client, policy: EgressPolicy) -> None:
        self._client = client
        self._policy = policy
        self._checker: StatusChecker | None = None

    async def select_commit(self, build: KustomizeBuild, commits: Sequence[str]) -> CommitSelection:
        """Return the newest of `commits` that has the statuses that `build` requires."""
        from kustodian.forges.required_statuses import StatusChecker, StatusRequirement

        assert build.spec.track and build.spec.track.require
        require = build.spec.track.require
        secret_data = await read_secret(
            self._client, build, "spec.track.require.secretRef", require.secret_ref
        )
        requirement = StatusRequirement(
            require.forge, secret_data, build.spec.source.url, require.statuses, parse_duration(require.soak)
        )
        self._checker = self._checker or StatusChecker(self._policy)
        return await self._checker.find_newest_passing_commit(requirement, commits)
