"""`Config` validates a configuration against the type annotations of its class."""

from typing import Literal

import pytest

from kustodian.sdk import Config, ConfigError


class Route(Config):
    host_name: str
    port: int | str = 80
    weight: float | None = None
    methods: frozenset[Literal["GET", "PUT"]] = frozenset()


class Router(Config):
    routes: list[Route]


def test_config_parses_camel_case_keys_and_converts_types():
    (route,) = Router.parse(
        {"routes": [{"hostName": "a", "port": "web", "weight": 1, "methods": ["GET"]}]}
    ).routes
    assert vars(route) == {"host_name": "a", "port": "web", "weight": 1.0, "methods": {"GET"}}


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ({}, "routes[0].hostName: is required"),
        ({"hostName": 1}, "routes[0].hostName: must be a string: put it in quotes"),
        ({"hostName": "a", "prot": 1}, 'routes[0].prot: unknown field (did you mean "port"?)'),
        ({"hostName": "a", "port": True}, "routes[0].port: must be an integer"),
        ({"hostName": "a", "methods": ["POST"]}, "routes[0].methods[0]: must be one of GET, PUT"),
        ([], "routes[0]: must be a map"),
    ],
)
def test_config_error_names_field_path(route, message):
    with pytest.raises(ConfigError) as error:
        Router.parse({"routes": [route]})
    assert str(error.value) == message
