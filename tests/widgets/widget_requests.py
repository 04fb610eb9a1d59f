"""Sending requests to a widget as the browser does."""

import json


def send_request(widget, *request):
    """Return the response to `request`, which must succeed and be valid JSON."""
    reply, buffers = widget._create_reply(json.dumps(request))
    assert "error" not in reply, reply
    fields = json.loads(json.dumps(reply["fields"], allow_nan=False))
    return fields | dict(zip(reply["binary"], buffers, strict=True))


def get_request_error(widget, *request):
    """Return the error message of `request`, or an empty string if it succeeds."""
    reply, _ = widget._create_reply(json.dumps(request))
    return reply.get("error", "")
