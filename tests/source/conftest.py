"""Fixtures that fetch as a tenant, and open a commit as a tree."""

import pytest

from devcluster.process import LOOPBACK_HOSTS
from kustodian.source.access.credentials import GitCredentials
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.access.tenant import TenantAccess
from kustodian.source.cache import DiskCache
from kustodian.source.fetch import FetchOperation
from kustodian.source.git.commit_tree import CommitTree
from kustodian.source.remotes.local_provider import LocalContentProvider


@pytest.fixture
def cache(tmp_path):
    return DiskCache(str(tmp_path / "operator"))


@pytest.fixture
def create_tenant_fetch(cache):
    """Return a factory of fetches with the credentials in `secret` and the egress patterns in `allow`."""

    def create_fetch(url, secret=None, *, allow=(), private_hosts=LOOPBACK_HOSTS, cache=cache, **options):
        credentials = GitCredentials.from_secret(
            {key: value.encode() for key, value in (secret or {}).items()}
        )
        return FetchOperation(
            cache, TenantAccess(EgressPolicy(allow, private_hosts), credentials), url, **options
        )

    return create_fetch


@pytest.fixture
def open_tree():
    return lambda repo, commit=None: CommitTree(LocalContentProvider(), repo.url, commit or repo.head)
