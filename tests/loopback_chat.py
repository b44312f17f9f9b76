"""An OpenAI-compatible server on the loopback interface."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    """A whole response, in place of a reply's text."""

    status: int
    body: str = "{}"
    headers: tuple = ()


def completion(text, finish_reason="stop", prompt_tokens=10, **fields):
    choice = {"message": {"role": "assistant", "content": text, **fields}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 2}
    return Raw(200, json.dumps({"choices": [choice], "usage": usage}))


def tool_calls(*calls):
    """A reply that calls tools, each given as its name and arguments. Text is sent as it is, and the rest as JSON."""
    written = [
        {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
        for name, arguments in calls
    ]
    listed = [{"id": f"id{number}", "type": "function", "function": one} for number, one in enumerate(written)]
    return completion(None, "tool_calls", tool_calls=listed)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        answer = self.server.answer(request) if self.path == "/v1/chat/completions" else Raw(404)
        status, body, headers = answer if isinstance(answer, Raw) else completion(answer)
        self.send_response(status)
        for header in (("Content-Type", "application/json"), ("Content-Length", len(body.encode())), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    def handle(self):
        with contextlib.suppress(ConnectionError):  # a client was killed, or gave up
            super().handle()

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """`answer` gives the reply to a request's body. `requests` and `keys` record what arrived."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.requests, self.keys = lambda _: "{}", [], set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
