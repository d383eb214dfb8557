"""Applies `--to` or `--from`, which replace the commit of the builds on the command line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from kustodian.api.build import KustomizeBuild
from kustodian.diff.inputs import BuildInput, DiffSide
from kustodian.diff.report import DiffReport
from kustodian.errors import BuildError, FetchError
from kustodian.render.local import load_variables_from_file
from kustodian.source.git.work_tree import WorkTreeSnapshot, is_work_tree_argument, snapshot_work_tree
from kustodian.source.reference import canonicalize_url
from kustodian.source.remotes.history import resolve_ref
from kustodian.source.remotes.local_provider import WorkTreeContentProvider
from kustodian.source.url import parse_url

_WORK_TREE_LABEL = "work tree"


class DiffTarget(NamedTuple):
    """A `ref`, a work tree's `snapshot`, or neither, in which case each build keeps its commit."""

    ref: str | None = None
    snapshot: WorkTreeSnapshot | None = None

    def create_inputs(self, builds: Sequence[tuple[str, KustomizeBuild]]) -> list[BuildInput]:
        """Return one side of a diff for `builds`, each of which is paired with the path of its file."""
        urls = list(dict.fromkeys(build.spec.source.url for _, build in builds))
        commits_by_url, side, inputs = self._resolve_commits(urls), DiffSide(urls=urls), []
        if self.snapshot:
            side.provider = WorkTreeContentProvider(self.snapshot)
        for path, build in builds:
            build_input = BuildInput(build, side)
            with suppress(BuildError):
                build_input = build_input._replace(variables=load_variables_from_file(path, build))
            if commit := commits_by_url.get(build.spec.source.url):
                side.moved_refs.append((build.spec, commit))
                build_input = build_input.replace_pin(commit, build.spec.source.pins)
            inputs.append(build_input._replace(has_explicit_commit=bool(commit)))
        return inputs

    def label_report(self, report: DiffReport) -> DiffReport:
        """Return `report` without the SHA of the snapshot, which exists in no repository."""
        is_snapshot = self.snapshot and report.commit == self.snapshot.commit
        return report._replace(commit=_WORK_TREE_LABEL) if is_snapshot else report

    def _resolve_commits(self, urls: Sequence[str]) -> dict[str, str]:
        if not self.snapshot:
            return {url: resolve_ref(url, self.ref) for url in urls} if self.ref else {}
        if len(set(map(_get_repository_id, urls))) > 1:
            remote_ids = set(map(_get_repository_id, self.snapshot.remote_urls))
            urls = [url for url in urls if _get_repository_id(url) in remote_ids]
            if not urls:
                raise BuildError(
                    "the builds have several repositories, and none is a remote of the work tree in --to; "
                    "pass only the builds of that repository"
                )
        return dict.fromkeys(urls, self.snapshot.commit)


@contextmanager
def open_target(argument: str | None) -> Iterator[DiffTarget]:
    """Yield the target that `argument`, the value of `--to`, names."""
    if argument and is_work_tree_argument(argument):
        with snapshot_work_tree(argument) as snapshot:
            yield DiffTarget(snapshot=snapshot)
    else:
        yield DiffTarget(argument)


def _get_repository_id(url: str) -> str:
    """Return the host and path of `url`, which are equal for a repository's https and ssh URLs."""
    try:
        parsed_url = parse_url(canonicalize_url(url))
    except FetchError:
        return url
    return f"{parsed_url.host}/{parsed_url.path.lstrip('/')}"
