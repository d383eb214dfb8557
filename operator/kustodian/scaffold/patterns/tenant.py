"""The `tenant` pattern."""

from kustodian.scaffold.patterns.base import DeployablePattern
from kustodian.scaffold.template import validate_name
from kustodian.sdk import Scaffold


class TenantPattern(DeployablePattern):
    """A team's namespace, and a build that follows the team's own `repository`, if it has one."""

    name: str
    developers: str = ""
    repository: str = ""
    path: str = "."

    def scaffold(self, state: Scaffold) -> Scaffold:
        name = validate_name("name", self.name)
        self.add_namespace(state, name, ["namespace-admin", "tenant"], developers=self.developers or name)
        if self.repository:
            source = {"url": self.repository, "ref": "HEAD", "path": self.path}
            self.add_build(state, name, name, ["source/tracked"], **source)
        return state
