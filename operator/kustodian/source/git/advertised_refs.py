"""Parses the branches and tags that `git ls-remote --symref` prints."""

from typing import NamedTuple, Self

BRANCH_PREFIX = "refs/heads/"
TAG_PREFIX = "refs/tags/"


class AdvertisedRefs(NamedTuple):
    """The refs of a repository at one time."""

    commits: dict[str, str]
    """The commit of each ref, by full name. For an annotated tag it is the commit that the tag points to."""
    default_branch: str = "HEAD"
    """The full name of the ref that HEAD points to."""

    @classmethod
    def parse(cls, output: str) -> Self:
        """Parse the standard `output` of `git ls-remote`."""
        commits, default_branch = {}, "HEAD"
        for line in output.split("\n"):
            value, _, name = line.partition("\t")
            if value.startswith("ref: "):
                default_branch = value.removeprefix("ref: ") if name == "HEAD" else default_branch
            elif name:
                # The commit of an annotated tag follows the tag object, and replaces it.
                commits[name.removesuffix("^{}")] = value
        return cls(commits, default_branch)
