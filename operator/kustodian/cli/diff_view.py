"""Prints diff reports as text, as Markdown for a pull request, or as JSON. Secrets are already masked."""

import html
import re
from collections import Counter
from collections.abc import Sequence

from kustodian.builds.views import serialize_build_key, serialize_object_ref
from kustodian.cli.terminal import (
    Style,
    Styled,
    abbreviate_digest,
    escape_control_characters,
    print_json,
    print_line,
)
from kustodian.delivery.model.paths import ABSENT
from kustodian.diff.fields import FieldChange
from kustodian.diff.report import DiffAction, Difference, DiffReport
from kustodian.diff.text import format_field_lines
from kustodian.manifest.values import JsonObject

_LINE_PREFIX_STYLES = {"+": Style.GREEN, "-": Style.RED, "@": Style.FAINT}
_ACTION_STYLES = {
    DiffAction.CREATE: Style.GREEN,
    DiffAction.DELETE: Style.RED,
    DiffAction.INVALID: Style.RED,
    DiffAction.SKIP: Style.FAINT,
}
# GitHub rejects a comment of more than 65,536 characters.
_MAX_COMMENT_LENGTH = 60_000
_TRUNCATION_HINT = "run `kustodian diff` for the full output."


def print_text_reports(reports: Sequence[DiffReport]) -> None:
    """Print `reports` as text. Like `diff`, print nothing if there are no differences or warnings."""
    for report in reports:
        for difference in report.differences:
            action = Styled(difference.action, _ACTION_STYLES.get(difference.action, Style.YELLOW))
            print_line(action, " ", Styled(str(difference.ref), Style.BOLD), _format_message(difference))
            for line in format_field_lines(difference):
                print_line(Styled(line, _LINE_PREFIX_STYLES.get(line[0], Style.PLAIN)))
            if difference.fields:
                print_line()
        if report.differences or report.warnings:
            print_line(Styled(f"{report.build}: {_format_summary(report)}", Style.BOLD))
        for warning in report.warnings:
            print_line(f"  {warning}")


def print_markdown_reports(reports: Sequence[DiffReport]) -> None:
    """Print `reports` as Markdown, truncated to fit in one pull request comment."""
    max_report_length = _MAX_COMMENT_LENGTH // max(1, sum(bool(report.differences) for report in reports))
    for report in reports:
        commits = (
            f"`{abbreviate_digest(commit)}`" for commit in (report.base_commit, report.commit) if commit
        )
        header = [
            f"### {_escape_markdown(str(report.build))} {' → '.join(commits)}",
            f"{_format_summary(report).capitalize()}.",
            *(f"> {_escape_markdown(warning)}" for warning in report.warnings),
        ]
        blocks = _format_markdown_blocks(report.differences, max_report_length - sum(map(len, header)))
        print_line("\n\n".join([*header, *blocks]), "\n")


def print_json_reports(reports: Sequence[DiffReport]) -> None:
    """Print `reports` as one JSON document."""
    print_json({"items": list(map(_serialize_report, reports))})


PRINTERS = {"text": print_text_reports, "markdown": print_markdown_reports, "json": print_json_reports}


def _serialize_report(report: DiffReport) -> JsonObject:
    return serialize_build_key(report.build) | {
        "from": report.base_commit or None,
        "to": report.commit or None,
        "objects": list(map(_serialize_difference, report.differences)),
        "remarks": report.warnings,
    }


def _serialize_difference(difference: Difference) -> JsonObject:
    return serialize_object_ref(difference.ref) | {
        "action": difference.action,
        "message": difference.message,
        "fields": list(map(_serialize_field_change, difference.fields)),
    }


def _serialize_field_change(change: FieldChange) -> JsonObject:
    fields = {"path": change.path, "before": change.before, "after": change.after}
    return {key: value for key, value in fields.items() if value is not ABSENT}


def _format_summary(report: DiffReport) -> str:
    counts = Counter(difference.action for difference in report.differences)
    phrases = [
        f"{counts[action]} {action if action is DiffAction.INVALID else f'to {action}'}"
        for action in DiffAction
        if counts[action] and action is not DiffAction.SKIP
    ]
    return ", ".join(phrases) or "no changes"


def _format_message(difference: Difference) -> str:
    return f": {difference.message}" if difference.message else ""


def _format_markdown_blocks(differences: Sequence[Difference], max_length: int) -> list[str]:
    """Return a block for each of `differences`, in about `max_length` characters in total.

    Titles take priority over field details, and invalid or deleted objects over other objects.
    """
    differences = sorted(differences, key=lambda item: list(DiffAction).index(item.action), reverse=True)
    remaining_length = max_length
    blocks: list[str] = []
    for difference in differences:
        line = f"- {_format_html_title(difference)}"
        remaining_length -= len(line) + 2
        if remaining_length < 0:
            return [*blocks, f"{len(differences) - len(blocks)} more do not fit here; {_TRUNCATION_HINT}"]
        blocks.append(line)
    omitted_count = 0
    for index, difference in enumerate(differences):
        block = _format_html_details(difference) if difference.fields else blocks[index]
        if (added_length := len(block) - len(blocks[index])) <= remaining_length:
            blocks[index] = block
            remaining_length -= added_length
        else:
            omitted_count += 1
    if omitted_count:
        blocks.append(f"The fields of {omitted_count} of these do not fit here; {_TRUNCATION_HINT}")
    return blocks


def _format_html_title(difference: Difference) -> str:
    return f"<b>{difference.action}</b> {_escape_markdown(f'{difference.ref}{_format_message(difference)}')}"


def _format_html_details(difference: Difference) -> str:
    body = escape_control_characters("\n".join(format_field_lines(difference)))
    fence = "`" * max(3, *(len(backticks) + 1 for backticks in re.findall("`*", body)))
    open_attribute = "" if difference.action is DiffAction.CREATE else " open"
    summary = f"<summary>{_format_html_title(difference)}</summary>"
    return f"<details{open_attribute}>{summary}\n\n{fence}diff\n{body}\n{fence}\n\n</details>"


def _escape_markdown(value: str) -> str:
    """Return `value` on one line, escaped with character references, which work in Markdown and in HTML."""
    line = html.escape(" ".join(escape_control_characters(value).split()), quote=False)
    return re.sub(r"[\\`*_\[\]~|$]", lambda match: f"&#{ord(match[0])};", line)
