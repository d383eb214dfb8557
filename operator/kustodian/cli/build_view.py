"""The text output of `status` and `approve`: a table of builds, the details of one build, and a plan."""

from collections.abc import Sequence
from itertools import groupby

from kustodian.api.build import KustomizeBuild
from kustodian.api.readiness import BuildPhase, BuildSummary, summarize_build
from kustodian.api.status import ObjectStatusEntry, PendingPlan
from kustodian.api.tracking import get_tracking_condition, is_behind_ref
from kustodian.builds.formatting import format_age
from kustodian.builds.object_status import ObjectStatus
from kustodian.cli.terminal import (
    Style,
    Styled,
    Text,
    abbreviate_digest,
    format_count,
    print_line,
    print_table,
)
from kustodian.source.reference import strip_credentials

_PHASE_STYLES = {BuildPhase.READY: Style.GREEN, BuildPhase.FAILED: Style.RED}
_STATE_STYLES = {"Healthy": Style.GREEN, "Failed": Style.RED, "Missing": Style.RED, "Unknown": Style.FAINT}
_WIDE_HEADINGS = ("HEALTHY", "REF", "DRIFTED", "URL", "PATH")


def style_reason(summary: BuildSummary) -> Styled:
    """Return the reason of `summary` in the color of its phase."""
    return Styled(summary.reason, _PHASE_STYLES.get(summary.phase, Style.YELLOW))


def style_state(state: str) -> Styled:
    """Return the `state` of an object in its color."""
    return Styled(state, _STATE_STYLES.get(state, Style.YELLOW))


def print_build_table(
    builds: Sequence[tuple[str, KustomizeBuild]], *, with_namespace: bool, is_wide: bool
) -> None:
    """Print one row for each of `builds`, which are paired with their context or an empty string.

    `with_namespace` adds the NAMESPACE column, and `is_wide` the columns of `-o wide`.
    """
    rows = [{"CONTEXT": context, **_build_table_row(build)} for context, build in builds]
    hidden = {
        *(() if builds[0][0] else ("CONTEXT",)),
        *(() if with_namespace else ("NAMESPACE",)),
        *(() if is_wide else _WIDE_HEADINGS),
    }
    headings = [heading for heading in rows[0] if heading not in hidden]
    cells = [[row[heading] for heading in headings] for row in rows]
    print_table([[Styled(heading, Style.BOLD) for heading in headings], *cells], truncate=not is_wide)


def _build_table_row(build: KustomizeBuild) -> dict[str, Text]:
    summary, status, source = summarize_build(build), build.status, build.spec.source
    ready = status.get_condition("Ready")
    message = "" if summary.phase is BuildPhase.READY else summary.message
    if not message and (tracking := get_tracking_condition(build)) and tracking.status != "True":
        state = "behind its ref" if is_behind_ref(tracking) else "not tracking"
        message = f"{state} ({tracking.reason}): {tracking.message}"
    if not message and status.drifted_count:
        message = f"{format_count(status.drifted_count, 'object')} drifted"
    return {
        "NAMESPACE": build.key.namespace,
        "NAME": build.key.name,
        "READY": str(summary.phase is BuildPhase.READY),
        "REASON": style_reason(summary),
        "COMMIT": abbreviate_digest(source.commit) or "-",
        "HEALTHY": abbreviate_digest(status.healthy_commit) or "-",
        "REF": (build.spec.track and build.spec.track.semver) or source.ref or "-",
        "OBJECTS": "-" if status.object_count is None else str(status.object_count),
        "DRIFTED": str(status.drifted_count or 0),
        "SINCE": format_age(ready.last_transition_time if ready else None),
        "URL": strip_credentials(source.url),
        "PATH": source.path,
        "MESSAGE": message,
    }


def print_build_details(build: KustomizeBuild, objects: Sequence[ObjectStatus], *, is_wide: bool) -> None:
    """Print the state, source, plan and history of `build`, and a tree of its `objects`.

    If `is_wide`, the messages of the objects are not truncated to the width of the terminal.
    """
    summary, status, source = summarize_build(build), build.status, build.spec.source
    print_line(Styled(str(build.key), Style.BOLD), "  ", style_reason(summary))
    for line in summary.message.splitlines():
        print_line(f"  {line}")
    print_line(f"\nSource   {strip_credentials(source.url)}, path {source.path}")
    print_line(f"Commit   {source.commit or 'none yet'}", f" ({source.ref})" if source.ref else "")
    if tracking := get_tracking_condition(build):
        print_line(
            "Tracking ", Styled(tracking.reason, Style.GREEN if tracking.status == "True" else Style.YELLOW)
        )
        for line in tracking.message.splitlines():
            print_line(f"         {line}")
    for label, commit in (("Applied", status.applied_commit), ("Healthy", status.healthy_commit)):
        if commit != source.commit:
            print_line(f"{label}  {commit or 'none yet'}")
    for plugin in status.plugins or ():
        print_line(f"Plugin   {plugin.name} {plugin.version or plugin.digest or ''}")
    if objects:
        _print_heading(f"Objects ({len(objects)})")
        print_table(_build_tree_rows(objects), truncate=not is_wide)
    _print_entries("Drift", status.drifted, status.omitted_drifted_count)
    _print_entries("Not applied", status.skipped, status.omitted_skipped_count)
    if status.plan:
        print_line()
        print_plan(status.plan)
    if status.history:
        _print_heading("History")
        rows = [
            (abbreviate_digest(entry.commit), entry.reason, f"{format_age(entry.time)} ago")
            for entry in status.history
        ]
        print_table(rows, indent="  ")


def print_plan(plan: PendingPlan) -> None:
    """Print the ID of `plan`, and the objects that it creates, changes and deletes."""
    print_line(Styled(f"Plan {plan.id}", Style.BOLD))
    for action, style, entries in (
        ("create", Style.GREEN, plan.create),
        ("change", Style.YELLOW, plan.change),
        ("delete", Style.RED, plan.delete),
    ):
        for entry in entries or ():
            print_line("  ", Styled(action, style), f"  {entry}", _format_entry_details(entry))
    if plan.omitted_count:
        print_line(f"  and {plan.omitted_count} more, which `kustodian diff` shows")


def _build_tree_rows(objects: Sequence[ObjectStatus]) -> list[Sequence[Text]]:
    """Return the table rows for `objects`, which must be sorted by namespace."""
    rows: list[Sequence[Text]] = []
    for namespace, group in groupby(objects, lambda status: status.ref.namespace):
        statuses = list(group)
        rows.append((f"  {namespace or '(cluster)'}", "", ""))
        for status in statuses:
            branch = "└─" if status is statuses[-1] else "├─"
            state = style_state(status.state)
            message = "; ".join(filter(None, (status.message, "drifted" if status.drift else "")))
            rows.append((f"  {branch} {status.ref.kind} {status.ref.name}", state, message))
    return rows


def _print_heading(heading: str) -> None:
    print_line("\n", Styled(heading, Style.BOLD))


def _print_entries(heading: str, entries: list[ObjectStatusEntry] | None, omitted_count: int | None) -> None:
    if entries:
        _print_heading(heading)
        for entry in entries:
            print_line(f"  {entry}", _format_entry_details(entry))
    if omitted_count:
        print_line(f"  and {omitted_count} more")


def _format_entry_details(entry: ObjectStatusEntry) -> str:
    details = (", ".join(entry.fields or ()), entry.manager and f"written by {entry.manager}", entry.reason)
    return f": {'; '.join(filter(None, details))}" if any(details) else ""
