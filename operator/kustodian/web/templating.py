"""Renders pages with Jinja. Every value is escaped: no template marks one as safe."""

from functools import cache

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from yarl import URL

from kustodian.builds.formatting import format_age
from kustodian.diff.text import format_field_lines
from kustodian.source.reference import strip_credentials
from kustodian.web.fleet import Fleet
from kustodian.web.page import Page
from kustodian.web.security import TOKEN_PARAMETER


def render_page(fleet: Fleet, request: web.Request, page: Page) -> str:
    """Return the HTML document of `page`, which is the response to `request`."""
    url = request.rel_url.without_query_params(TOKEN_PARAMETER)
    template = _create_environment().get_template(page.template)
    return template.render(page.variables, title=page.title, clusters=fleet.clusters, url=url)


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        age=format_age,
        field_lines=format_field_lines,
        strip_credentials=strip_credentials,
        with_query=_set_query,
    )
    return environment


def _set_query(url: URL, **parameters: object) -> URL:
    """Return `url` with `parameters` set in its query. An empty value removes its parameter."""
    query = {**url.query, **parameters}
    return url.with_query({name: str(value) for name, value in query.items() if value})
