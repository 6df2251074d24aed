"""The game's web server. It sends the page over HTTP, and everything else over one WebSocket."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from physics.core.errors import PhysicsError, Refusal

from .engines import Engines
from .hall import Hall
from .replays import film
from .replies import Error, Reply
from .requests import MOST_BYTES, Code, Rejection, Watch

PAGE = Path(__file__).parent / "page"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
TICK_S = 0.1
# Up to here a long message gets a typed error. Past it, the socket is closed before it is read.
MOST_FRAME_BYTES = 4 * MOST_BYTES
# A client with this many replies unsent has stopped reading. It can come back with its token.
MOST_UNSENT = 200
CLOSING_S = 2


class Page(StaticFiles):
    """The game's static files."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        """Return a file with the headers that restrict scripts, framing and caching."""
        response = super().file_response(*arguments, **options)
        response.headers.update(HEADERS)
        return response


class Outbox:
    """A connection that queues its replies, so that a slow client holds up no one else."""

    def __init__(self) -> None:
        self._queue: asyncio.Queue[str | None] = asyncio.Queue()
        self.is_closed = False

    def send(self, reply: Reply) -> None:
        """Queue a reply, or close the connection if the client has stopped reading."""
        if self._queue.qsize() >= MOST_UNSENT:
            self.close()
        if not self.is_closed:
            self._queue.put_nowait(reply.model_dump_json())

    def close(self) -> None:
        """Close the connection once the replies already queued have been delivered."""
        if not self.is_closed:
            self.is_closed = True
            self._queue.put_nowait(None)

    async def deliver(self, client: WebSocket) -> None:
        """Write queued replies to the socket until either side closes it."""
        with suppress(WebSocketDisconnect):
            while (text := await self._queue.get()) is not None:
                await client.send_text(text)
            await client.close()


def is_loopback(host: str | None) -> bool:
    """Return whether a host name or address means this machine."""
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def is_own_page(client: WebSocket, is_private: bool) -> bool:
    """Return whether a socket comes from the game's own page, or from no page at all.

    Any site can open a socket to this machine, or point its own name at it. Neither may play.
    """
    host, origin = client.headers.get("host"), client.headers.get("origin")
    if is_private and not is_loopback(client.url.hostname):
        return False
    return origin in (None, f"http://{host}", f"https://{host}")


def application(hall: Hall, engines: Engines, *, is_private: bool) -> Starlette:
    """Return the web application. A private one accepts sockets only for loopback hosts."""
    replay_lock = asyncio.Lock()

    async def play_replay(watch: Watch) -> Reply:
        """Return the film of a replay, or an error. Replays are played one at a time."""
        try:
            async with replay_lock:
                return film(watch, await asyncio.to_thread(engines.named, watch.replay.engine))
        except PhysicsError as error:
            return Error(code=Code.UNKNOWN_ENGINE, text=f"{error.cause} {error.hint}")
        except Rejection as rejection:
            return Error(code=rejection.code, text=str(rejection))

    async def serve_client(client: WebSocket) -> None:
        """Pass one socket's messages to the hall until it closes."""
        if not is_own_page(client, is_private):
            return await client.close()
        await client.accept()
        connection = Outbox()
        delivery = asyncio.create_task(connection.deliver(client))
        hall.enter(connection)
        try:
            while (message := await client.receive())["type"] == "websocket.receive":
                if watch := hall.receive(connection, message.get("text", b"")):
                    connection.send(await play_replay(watch))
                await asyncio.sleep(0)  # a burst arrives all at once; let others be heard
        finally:
            hall.leave(connection)
            delivery.cancel()

    async def keep_time() -> None:
        """Run the hall's clock until cancelled."""
        while True:
            await asyncio.sleep(TICK_S)
            hall.tick()

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        """Keep the hall's clock running for as long as the server runs."""
        ticker = asyncio.create_task(keep_time())
        yield
        ticker.cancel()

    routes = [WebSocketRoute("/play", serve_client), Mount("/", Page(directory=PAGE, html=True))]
    return Starlette(routes=routes, lifespan=lifespan)


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket, or refuse with the reason that the address cannot be used."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = f"Cannot listen on {host}, port {port}: {error.strerror}."
        raise Refusal(cause, "Choose another --host or --port. Port 0 is any free one.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply can wait 40 ms
    return listener


def address(listener: socket.socket) -> str:
    """Return the URL at which a browser reaches a listening socket."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def server(hall: Hall, engines: Engines, listener: socket.socket) -> uvicorn.Server:
    """Return a server, to be started with `run([listener])`."""
    config = uvicorn.Config(
        application(hall, engines, is_private=is_loopback(listener.getsockname()[0])),
        ws="websockets-sansio",
        ws_max_size=MOST_FRAME_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=CLOSING_S,
        log_level="warning",
    )
    return uvicorn.Server(config)
