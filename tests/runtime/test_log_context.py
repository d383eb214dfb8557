import contextvars
import json
import logging
import sys

from kustodian.api.names import NamespacedName
from kustodian.runtime.log_context import JsonFormatter, TextFormatter, set_log_context


def format_record(formatter, message, exc_info=None):
    def format_in_context():
        set_log_context(NamespacedName("team", "shop"), "a" * 40)
        return formatter.format(logging.LogRecord("kustodian.x", logging.INFO, "", 0, message, (), exc_info))

    return contextvars.copy_context().run(format_in_context)


def test_json_record_has_build_and_commit():
    fields = json.loads(format_record(JsonFormatter(), 'a "name"\nwith \udcff'))
    assert (fields["build"], fields["commit"], fields["level"]) == ("team/shop", "a" * 40, "info")
    assert fields["message"] == 'a "name"\nwith \\udcff'


def test_line_break_in_message_cannot_forge_text_record():
    _, *continuation_lines = format_record(TextFormatter(), "one\ntwo\rthree").splitlines()
    assert continuation_lines == ["    two", "    three"]


def test_traceback_has_frames_and_type_but_no_message():
    password = "hunter2"
    try:
        raise KeyError(password)
    except KeyError:
        text = format_record(JsonFormatter(), "failed", sys.exc_info())
    assert "test_log_context.py" in text
    assert "KeyError" in text
    assert password not in text
