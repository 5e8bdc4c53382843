"""A stand-in for an OpenAI-compatible server, on loopback, and a model that plays as `greedy` does."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mines_agents import load_agent
from mines_env import Configuration
from references import state


def greedy_reply(prompt):
    board = state(*(row.replace(" ", "") for row in re.findall(r"\| (.*)", prompt)))
    height, width = board.shape
    config = Configuration(width=width, height=height, mines=int(re.search(r"(\d+) hidden", prompt)[1]))
    row, column = divmod(int(load_agent("greedy").act(board[None], config)[0]), width)
    return f"<think>Is it (0, 0)?</think> The risk is 5%.\nColumn {column}, row {row}."


def completion(content, finish_reason="stop", **more):
    return 200, {
        "choices": [{"message": {"role": "assistant", "content": content, **more}, "finish_reason": finish_reason}]
    }


class MockServer(ThreadingHTTPServer):
    """`respond` takes a prompt, and gives a status and a body, or None to drop the connection."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond = lambda prompt: completion(greedy_reply(prompt))
        self.requests, self.keys, self.headers = [], set(), {"Retry-After-Ms": "1"}
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.last_path, self.server.last_headers = self.path, dict(self.headers)
        self.server.keys.add(self.headers["Authorization"])
        if answer := self.server.respond(request["messages"][-1]["content"]):
            self.send_response(answer[0])
            self.send_header("Content-Type", "application/json")
            for header in self.server.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.send_body(answer[1])

    def send_body(self, body):
        """An iterator is sent piece by piece, until the client hangs up."""
        if not isinstance(body, Iterator):
            body = [body if isinstance(body, str) else json.dumps(body)]
        with suppress(ConnectionError):
            for piece in body:
                self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass
