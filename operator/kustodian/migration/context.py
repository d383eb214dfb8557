"""What every converter may consult."""

from dataclasses import dataclass

from kustodian.migration.conversion import Conversion
from kustodian.migration.objects import ObjectIndex
from kustodian.migration.repositories import Repositories
from kustodian.source.reference import is_commit_sha


@dataclass(frozen=True)
class MigrationContext:
    """The input of a migration. With `pins_live_revision`, each build gets the commit that is deployed."""

    index: ObjectIndex
    repositories: Repositories
    pins_live_revision: bool

    def select_commit(self, conversion: Conversion, live_revision: object) -> str:
        """Return the commit that `live_revision`, such as `main@sha1:9f2c…`, names, if it is to be pinned."""
        if not self.pins_live_revision:
            return ""
        commit = str(live_revision).replace("/", ":").rpartition(":")[2]
        if is_commit_sha(commit):
            return commit
        conversion.add_problem("status", "has no deployed commit to pin; read the cluster, or omit --pin")
        return ""
