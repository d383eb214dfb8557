"""The `cluster` pattern."""

from typing import Literal

from kustodian.scaffold.patterns.base import DeployablePattern
from kustodian.scaffold.template import render_template, validate_name
from kustodian.sdk import Scaffold


class ClusterPattern(DeployablePattern):
    """A root build that follows the branch and deploys all of cluster/, and a diff for pull requests."""

    root_namespace: str = "gitops"
    ci: Literal["github", "none"] = "github"

    def scaffold(self, state: Scaffold) -> Scaffold:
        namespace = validate_name("root_namespace", self.root_namespace)
        if self.ci == "github":
            state.files |= render_template(
                "cluster/github", ".github/workflows", ref=self.ref, folder=self.folder, namespace=namespace
            )
            if self.folder != ".":
                state.next_steps.append("Move .github/ to the top of the repository, where GitHub looks.")
        self.add_namespace(state, namespace, ["cluster/access"])
        path = self.get_repository_path("cluster")
        self.add_build(state, "root", namespace, ["source/tracked", "cluster/build"], path=path)
        return state
