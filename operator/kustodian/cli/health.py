"""`kustodian health`: evaluates the health of objects in files, without a cluster."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from kustodian.errors import KustodianError

if TYPE_CHECKING:
    from kustodian.api.health_check import HealthCheck
    from kustodian.delivery.model.health import Health
    from kustodian.manifest.values import JsonObject


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `health` to `parser`."""
    parser.add_argument(
        "-f",
        "--filename",
        metavar="FILE",
        action="append",
        required=True,
        help="objects with their status, as `kubectl get -o yaml` prints them; - is standard input",
    )
    parser.add_argument(
        "--rules",
        metavar="FILE",
        action="append",
        help="a list of health checks, or a KustomizeBuild or ConfigMap that contains them",
    )
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    """Print the health of each object that `arguments` name. Return 1 unless all are healthy."""
    import asyncio

    from kustodian.cli.build_view import style_state
    from kustodian.cli.terminal import print_json, print_table
    from kustodian.delivery.clients.cel.checks import parse_health_checks
    from kustodian.delivery.model.health import HealthStatus

    checks_by_file = {file: parse_health_checks(_read_input(file), file) for file in arguments.rules or ()}
    objects = [item for file in arguments.filename for item in _load_objects(file)]
    results = asyncio.run(_evaluate_objects(objects, checks_by_file))
    rows = [
        (live["kind"], str(live["metadata"]["name"]), health.status.value, health.message)
        for live, health in zip(objects, results, strict=True)
    ]
    if arguments.output == "json":
        print_json([dict(zip(("kind", "name", "state", "message"), row, strict=True)) for row in rows])
    else:
        styled_rows = [(kind, name, style_state(state), message) for kind, name, state, message in rows]
        print_table([("KIND", "NAME", "STATE", "MESSAGE"), *styled_rows])
    return int(any(health.status is not HealthStatus.HEALTHY for health in results))


async def _evaluate_objects(
    objects: list[JsonObject], checks_by_file: dict[str, list[HealthCheck]]
) -> list[Health]:
    """Return the health of `objects`. A CRD among them supplies the printer columns of its kind."""
    from contextlib import aclosing

    from kustodian.delivery.clients.cel.checks import (
        evaluate_health_check,
        find_health_check,
        find_invalid_expression,
    )
    from kustodian.delivery.clients.cel.worker import CelWorker
    from kustodian.delivery.health.fields import get_field
    from kustodian.delivery.health.kstatus import compute_health
    from kustodian.delivery.health.printer_columns import NO_COLUMNS, parse_printer_columns
    from kustodian.kube.object_ref import CRD, ObjectRef

    columns = {
        (f"{get_field(crd, 'spec.group')}/{version}", str(get_field(crd, "spec.names.kind"))): printed
        for crd in objects
        if crd["kind"] == CRD[1]
        for version, printed in parse_printer_columns(crd).items()
    }
    checks = [check for file_checks in checks_by_file.values() for check in file_checks]
    results = []
    async with aclosing(CelWorker()) as worker:
        for file, file_checks in checks_by_file.items():
            if not file_checks:
                raise KustodianError("the file contains no health check", file=file)
            if message := await find_invalid_expression(worker, "", file_checks):
                raise KustodianError(message, file=file)
        for live in objects:
            ref = ObjectRef.from_object(live)
            if check := find_health_check(checks, ref.group_kind):
                results.append(await evaluate_health_check(worker, "", check, live))
                continue
            try:
                results.append(compute_health(live, columns.get((live["apiVersion"], ref.kind), NO_COLUMNS)))
            except TypeError, AttributeError:
                # Unlike an object from the API server, one from a file has not been validated.
                raise KustodianError(f"{ref} has a field of the wrong type in its spec or status") from None
    return results


def _load_objects(file: str) -> list[JsonObject]:
    """Return the objects in `file`, with each List replaced by its items."""
    from kustodian.manifest.load import load_documents
    from kustodian.manifest.values import plain

    objects = []
    try:
        for content, line in load_documents(_read_input(file)):
            document = plain(content)
            is_list = isinstance(document, dict) and str(document.get("kind")).endswith("List")
            for item in document["items"] or () if is_list and "items" in document else [document]:
                if not isinstance(item, dict) or not all(
                    isinstance(item.get(key), str) for key in ("apiVersion", "kind")
                ):
                    raise KustodianError("expected an object with apiVersion and kind", file=file, line=line)
                metadata = item["metadata"] if isinstance(item.get("metadata"), dict) else {}
                objects.append(item | {"metadata": {"name": ""} | metadata})
    except KustodianError as error:
        error.set_location(file)
        raise
    if not objects:
        raise KustodianError("the file contains no object", file=file)
    return objects


def _read_input(file: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise KustodianError(f"cannot read the file: {error.strerror}", file=file) from None
