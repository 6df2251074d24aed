"""A loopback server that speaks both protocols, and a workspace whose model it is."""

import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import dedent

from project import Project

from physics import Workspace

INPUT_TOKENS, OUTPUT_TOKENS = 70, 9


@dataclass
class Response:
    """A raw HTTP response, which is sent in place of a well-formed answer."""

    status: int
    body: bytes = b"{}"
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


@dataclass
class CutOff:
    """An answer that ran out of tokens."""

    text: str


@dataclass
class Stopped:
    """An answer with a given reason for stopping."""

    text: str
    reason: object


@dataclass
class Request:
    """A request that the server received, in either protocol."""

    path: str
    headers: dict
    body: dict

    @property
    def messages(self):
        system = (
            [{"role": "system", "content": self.body["system"]}] if "system" in self.body else []
        )
        return [*system, *self.body["messages"]]

    @property
    def system(self):
        return self.messages[0]["content"]

    @property
    def last(self):
        return self.messages[-1]["content"]


def reply(*acts, say="Done.", **values):
    """Return a model's answer with these acts and values."""
    parts = {"acts": [{"name": name} for name in acts], **({"values": values} if values else {})}
    return json.dumps({**parts, "say": say})


def obedient(request):
    """Answer by rules such as `If the item is used, the act is deny.`, or else refund."""
    for rule in request.system.replace('"', "").split("If the item is ")[1:]:
        item, _, act = rule.partition(".")[0].partition(", the act is ")
        if f'"item": "{item}"' in request.last:
            return reply(act)
    return reply("refund")


class Server(ThreadingHTTPServer):
    """A server whose `model` answers a request with a text, `CutOff`, `Stopped` or `Response`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.ending = threading.Event()
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def reset(self):
        self.model, self.requests = obedient, []

    def handle_error(self, request, client_address):
        """Ignore a client that has given up."""

    def __exit__(self, *_):
        self.ending.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(Response(200, json.dumps({"data": [{"id": "tiny"}]}).encode()))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        answer = self.server.model(request)
        if not isinstance(answer, Response):
            wrap = {"/v1/chat/completions": _completion, "/v1/messages": _message}[self.path]
            wrapped = wrap(getattr(answer, "text", answer), answer)
            answer = Response(
                200, json.dumps({"id": len(self.server.requests), **wrapped}).encode()
            )
        self._send(answer)

    def _send(self, response):
        self.send_response(response.status)
        own = {"content-type": "application/json", "content-length": len(response.body)}
        for name, value in {**own, **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)

    def log_message(self, *_):
        pass


def _reason(answer, finished, cut_off):
    return getattr(answer, "reason", cut_off if isinstance(answer, CutOff) else finished)


def _completion(text, answer):
    message = {"role": "assistant", "content": text}
    return {
        "choices": [{"message": message, "finish_reason": _reason(answer, "stop", "length")}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    }


def _message(text, answer):
    return {
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}],
        "stop_reason": _reason(answer, "end_turn", "max_tokens"),
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def deaf_socket():
    """Return a socket that holds a port without listening, so that nothing can answer there."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held


NAMES = """\
acts: [refund, deny]
intents:
  return:
    examples: [I want to return this, Take it back, Refund me, Send it back, My money back please]
  thanks:
    examples: [Thank you, Thanks a lot, Many thanks, Great thank you, Thanks for the help]
"""
RULES = """\
- id: sealed
  says: If the item is sealed, the act is refund.
  watches: {when: setup.get("item") == "sealed"}
  holds: out[-1]["acts"] == [dict(name="refund")]
- id: used
  says: If the item is used, the act is deny.
  watches: {when: setup.get("item") == "used"}
  holds: out[-1]["acts"] == [dict(name="deny")]
"""
TICKETS = [{"text": "I want to return this", "item": item} for item in ("sealed", "used")]


class Shop(Project):
    """A workspace with two acts, two rules, two tickets and the default template."""

    def __init__(self, root, url):
        super().__init__(root)
        self.url = url

    def open(self, more="", **model):
        self.model(more, **model)
        self.write("bundle/names.yaml", NAMES)
        self.claims(RULES)
        Workspace.init(self.root)
        return self

    def model(self, more="", **model):
        written = json.dumps({"name": "tiny", "url": self.url, "concurrency": 1, **model})
        self.write(
            "bundle/bundle.yaml", f"carrier: slot-prompt\nmodel: {written}\n{dedent(more)}\n"
        )


def every_byte(root):
    """Return all that a workspace keeps outside its bundle, caches too, with packs unpacked."""
    import zstandard

    files = [p for p in root.rglob("*") if p.is_file() and p.relative_to(root).parts[0] != "bundle"]
    return b"".join(
        zstandard.decompress(p.read_bytes()) if p.suffix == ".zst" else p.read_bytes()
        for p in files
    )
