"""The list of all builds, most urgent first."""

import math
from collections import Counter

from aiohttp import web

from kustodian.web.build_entry import DisplayState
from kustodian.web.changes import ANY_BUILD
from kustodian.web.fleet import Fleet
from kustodian.web.page import Page
from kustodian.web.views.filters import list_namespaces, select_entries

PAGE_SIZE = 100

_STATE_RANKS = {state: rank for rank, state in enumerate(DisplayState)}


async def show_build_list(fleet: Fleet, request: web.Request) -> Page:
    """Return the `page` of the builds that match the filters and the `state` in the query of `request`."""
    entries = select_entries(fleet, request.query)
    counts = Counter(entry.state for entry in entries)
    if state := request.query.get("state"):
        entries = [entry for entry in entries if entry.state == state]
    entries.sort(key=lambda entry: (_STATE_RANKS[entry.state], entry.build.key, entry.id.context))

    page_count = math.ceil(len(entries) / PAGE_SIZE)
    try:
        page_number = max(min(int(request.query.get("page", 1)), page_count), 1)
    except ValueError:
        page_number = 1
    variables = {
        "entries": entries[(page_number - 1) * PAGE_SIZE : page_number * PAGE_SIZE],
        "match_count": len(entries),
        "state_counts": {state: counts[state] for state in DisplayState},
        "namespaces": list_namespaces(fleet),
        "page_number": page_number,
        "page_count": page_count,
    }
    failing_count = counts[DisplayState.FAILING]
    page = Page(
        "build_list.html", f"({failing_count} failing) Builds" if failing_count else "Builds", variables
    )
    page.topics.add(ANY_BUILD)
    return page
