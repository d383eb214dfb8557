"""The process that evaluates CEL health checks. It reads one JSON request per line, and answers each.

The CEL library bounds neither time nor memory, so the kernel does: it kills this process at either limit.
"""

import re
import resource
import signal
import sys
from functools import lru_cache
from typing import Any

import orjson
from cel_expr_python import cel  # type: ignore[import-untyped]
from cel_expr_python.ext import ext_bindings, ext_encoders, ext_lists, ext_math, ext_optional, ext_strings  # type: ignore[import-untyped]

from kustodian.delivery.model.formatting import truncate_words

_MAX_ERROR_LENGTH = 1000
_STATUS_PREFIX = re.compile("^[A-Z_]+: (ERROR: <input>:)?")

_ENVIRONMENT = cel.NewEnv(
    extensions=[
        ext_bindings.ExtBindings(),
        ext_encoders.ExtEncoders(),
        ext_lists.ExtLists(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
    ]
)


def serve_requests(cpu_seconds: float, memory_bytes: int) -> None:
    """Answer requests until standard input ends, each within `cpu_seconds` and `memory_bytes`.

    A request is `[expression, variables]`, in which null variables ask only for compilation. The response
    is a boolean, or the text of an error. One response precedes the first request, and reports the start.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    _write_response(True)
    for line in sys.stdin.buffer:
        # The default action of the timer's signal terminates the process, also inside native code.
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        result = _evaluate_expression(*orjson.loads(line))
        signal.setitimer(signal.ITIMER_PROF, 0)
        _write_response(result if isinstance(result, bool) else _format_error(result))


def _write_response(response: bool | str) -> None:
    sys.stdout.buffer.write(orjson.dumps(response, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()


def _format_error(text: str) -> str:
    """Return `text` without the library's status code, and truncated: it may quote a large value."""
    return truncate_words(_STATUS_PREFIX.sub("", text), _MAX_ERROR_LENGTH)


def _evaluate_expression(expression: str, variables: dict[str, Any] | None) -> bool | str:
    try:
        program = _compile_expression(expression)
        if variables is None:
            return True
        value = program.eval(data=variables)
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    if value.type() == cel.Type.BOOL:
        return bool(value.value())
    if value.type() == cel.Type.ERROR:
        return str(value.value())
    return f"the result has the type {value.type().name()}, expected a boolean"


@lru_cache(maxsize=256)
def _compile_expression(expression: str) -> cel.Expression:
    # The variables are the object's top-level fields, which no declaration could list.
    return _ENVIRONMENT.compile(expression, disable_check=True)


if __name__ == "__main__":
    serve_requests(float(sys.argv[1]), int(sys.argv[2]))
