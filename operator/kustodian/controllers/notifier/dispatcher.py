"""Makes one delivery attempt: reads the Secret of a notifier, and sends its events or statuses."""

import time
from base64 import b64decode
from collections.abc import Collection, Mapping, Sequence

from kustodian.api.names import NamespacedName
from kustodian.api.notifier import CommitState, KustomizeNotifier, NotifierReason, PostedStatus
from kustodian.controllers.notifier.attempts import AttemptOutcome
from kustodian.controllers.notifier.observation import MAX_SELECTED_BUILDS
from kustodian.errors import FetchError
from kustodian.forges.client import FORGES, ForgeClient, ForgeClientFactory
from kustodian.kube.api_resource import SECRETS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.notifications.sender import MessageSender
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.access.service_client import ServiceError

# Well within the hold of a shard. The remaining statuses are posted by the next attempt.
_MAX_POSTING_SECONDS = 20.0


class Dispatcher:
    """Reads Secrets through `client`, as each notifier's ServiceAccount, and sends under `policy`."""

    def __init__(self, client: Client, policy: EgressPolicy) -> None:
        self._client = client
        self._policy = policy
        self._forge_clients = ForgeClientFactory(policy)
        self._attempt_times: dict[NamespacedName, dict[PostedStatus, float]] = {}

    def evict(self, key: NamespacedName) -> None:
        """Release all memory of the notifier `key`."""
        self._attempt_times.pop(key, None)

    async def attempt_delivery(
        self, notifier: KustomizeNotifier, statuses: Sequence[PostedStatus], selected_count: int
    ) -> AttemptOutcome:
        """Send the pending events of `notifier`, or post `statuses`. It selects `selected_count` builds."""
        try:
            if selected_count > MAX_SELECTED_BUILDS:
                raise FetchError(
                    f"spec.selector matches more than {MAX_SELECTED_BUILDS} builds; "
                    "divide them between several notifiers",
                    permanent=True,
                )
            secret_data = await self._read_secret(notifier)
            if notifier.spec.type in FORGES:
                return await self._post_statuses(notifier, secret_data, statuses)
            events = notifier.status.pending_events
            await MessageSender(self._policy, notifier.spec.type, secret_data).send_events(events)
        except FetchError as error:
            return _build_failure(error)
        return AttemptOutcome(events=events)

    async def _read_secret(self, notifier: KustomizeNotifier) -> dict[str, bytes]:
        namespace, name = notifier.metadata.namespace, notifier.spec.secret_ref.name
        location = f"spec.secretRef: Secret {namespace}/{name}"
        client = self._client.impersonate(namespace, notifier.spec.service_account_name)
        try:
            secret = await client.get(SECRETS, namespace, name)
        except ApiError as error:
            hint = "; grant the notifier's ServiceAccount permission to get it" if error.is_forbidden else ""
            message = f"{location} cannot be read: {error.message}{hint}"
            raise FetchError(message, permanent=error.is_forbidden) from None
        if not secret:
            raise FetchError(f"{location} does not exist", permanent=True)
        return {key: b64decode(value or "") for key, value in (secret.get("data") or {}).items()}

    async def _post_statuses(
        self, notifier: KustomizeNotifier, secret_data: Mapping[str, bytes], statuses: Sequence[PostedStatus]
    ) -> AttemptOutcome:
        """Post `statuses`. One that fails does not hold up the others, unless it hits a rate limit."""
        urls = {item.repository for item in notifier.status.results.values() if item.repository}
        clients = {
            url: self._forge_clients.create_client(notifier.spec.type, secret_data, url)
            for url in urls.union(status.repository for status in statuses)
        }
        self._validate_destination(notifier, clients.values())
        prefix = f"{notifier.key.namespace}/"
        own_urls = {
            item.repository for name, item in notifier.status.results.items() if name.startswith(prefix)
        }
        posted: list[PostedStatus] = []
        failure: tuple[FetchError, str] | None = None
        deadline = time.monotonic() + _MAX_POSTING_SECONDS
        # The least recently attempted status is first, so that refused ones cannot use up every attempt.
        old_times = self._attempt_times.get(notifier.key, {})
        attempt_times = {status: old_times.get(status, 0.0) for status in statuses}
        self._attempt_times[notifier.key] = attempt_times
        for status in sorted(statuses, key=attempt_times.__getitem__):
            if time.monotonic() > deadline:
                break
            attempt_times[status] = time.monotonic()
            try:
                client = clients[status.repository]
                # A skipped status is recorded too, so that it is not planned again.
                if (
                    client.is_source_on_forge
                    or status.repository in own_urls
                    or not notifier.spec.namespace_selector
                ):
                    await client.post_status(status.commit, status.context, status.state, status.description)
            except FetchError as error:
                if not _is_obsolete_status(status, error):
                    failure = error, f"cannot set the status of {status.commit[:12]} in {status.repository}: "
                    if _get_retry_delay(error) is not None:
                        break
                    continue
            posted.append(status)
        return _build_failure(*failure, posted) if failure else AttemptOutcome(statuses=posted)

    def _validate_destination(self, notifier: KustomizeNotifier, clients: Collection[ForgeClient]) -> None:
        """Refuse to let the URL of an unrelated build decide which host of `clients` gets the token."""
        has_address = all(client.has_configured_address for client in clients)
        api_urls = {client.api_url for client in clients}
        is_cluster_wide = (
            notifier.spec.namespace_selector and notifier.key.namespace == self._client.namespace
        )
        if len(api_urls) > 1 or (is_cluster_wide and not has_address):
            raise FetchError(
                "the selected builds are on several hosts, or in other namespaces; "
                "set address in the Secret to the forge's base URL, so that no other host gets the token",
                permanent=True,
            )


def _is_obsolete_status(status: PostedStatus, error: FetchError) -> bool:
    """Return whether `status` cancels a commit that, according to `error`, the forge no longer has."""
    is_missing = isinstance(error, ServiceError) and (
        error.is_invalid_request or error.response.status == 404
    )
    return is_missing and status.state is CommitState.CANCELED


def _get_retry_delay(error: FetchError) -> float | None:
    return error.retry_after_seconds if isinstance(error, ServiceError) else None


def _build_failure(
    error: FetchError, prefix: str = "", posted: Sequence[PostedStatus] = ()
) -> AttemptOutcome:
    reason = NotifierReason.INVALID_CONFIGURATION if error.permanent else NotifierReason.DELIVERY_FAILED
    if (delay := _get_retry_delay(error)) is not None:
        reason = NotifierReason.RATE_LIMITED
    return AttemptOutcome(
        statuses=posted, reason=reason, message=f"{prefix}{error}", retry_after_seconds=delay
    )
