"""Evaluates Flux's `.sourceignore` files, which have the syntax of `.gitignore`."""

import posixpath
from itertools import accumulate
from typing import NamedTuple

from kustodian.errors import BuildError
from kustodian.manifest.regex import regex_search
from kustodian.source.trees.content_checks import build_dangling_link_error
from kustodian.source.trees.tree import Tree

_FILE_NAME = ".sourceignore"


class _Rule(NamedTuple):
    directory: str
    regex: str
    is_negated: bool

    def matches(self, path: str) -> bool:
        """Return whether the rule matches the absolute `path`, or one of its parent directories."""
        *directories, _ = (relative_path := path.removeprefix(self.directory)).split("/")
        parents = accumulate(f"{name}/" for name in directories)
        return any(regex_search(self.regex, candidate) for candidate in (relative_path, *parents))


class SourceIgnore(NamedTuple):
    """The rules that apply in one directory. Unlike in git, a negation works under an excluded directory."""

    rules: tuple[_Rule, ...] = ()

    @classmethod
    def load_from_parents(cls, tree: Tree, directory: str) -> SourceIgnore:
        """Return the rules of the directories above the absolute `directory` in `tree`."""
        if directory == "/":
            return cls()
        parent = posixpath.dirname(directory)
        return cls.load_from_parents(tree, parent).add_rules(tree, parent)

    @property
    def has_negation(self) -> bool:
        """Whether a rule may include a file under an excluded directory."""
        return any(rule.is_negated for rule in self.rules)

    def add_rules(self, tree: Tree, directory: str) -> SourceIgnore:
        """Return these rules, followed by those of the file in the absolute `directory` of `tree`."""
        path = posixpath.join(directory, _FILE_NAME)
        real_path, file_type = tree.resolve(path)
        if file_type is None and _FILE_NAME in tree.list(tree.resolve(directory)[0]):
            raise build_dangling_link_error(tree.describe(path))
        if file_type != "file":
            return self
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        rules = []
        for line_number, line in enumerate(
            tree.read(real_path).decode("utf-8-sig", "replace").splitlines(), 1
        ):
            try:
                regex, is_excluding = GitIgnoreSpecPattern.pattern_to_regex(line)
            except ValueError:
                message = "the pattern is invalid; use the syntax of .gitignore"
                raise BuildError(message, file=tree.describe(path), line=line_number) from None
            if regex is not None:
                rules.append(_Rule(posixpath.join(directory, ""), regex, not is_excluding))
        return SourceIgnore((*self.rules, *rules))

    def is_ignored(self, path: str) -> bool:
        """Return whether the last rule that matches the absolute `path` excludes it."""
        return next((not rule.is_negated for rule in reversed(self.rules) if rule.matches(path)), False)
