"""The server's connections, rooms and limits. It uses no socket, so gates can drive it directly."""

from dataclasses import dataclass

from .replies import Error
from .requests import Act, Again, AnyRequest, Code, Join, Rejection, Watch, parse
from .rooms import Connection, Room, RoomSettings

# A room is a few kilobytes. These keep one process quick, and under the usual 1,024 open files.
MOST_ROOMS, MOST_CONNECTIONS = 200, 400
# The rate is far above a person's. A burst holds one player's whole match, so bots need not wait.
MESSAGES_A_SECOND, BURST = 10, 40
# Playing a replay is the work of a whole match.
WATCH_COST = 10
# A client that is this far over its rate is not listening, and is cut off.
MOST_DEBT = 100
# An empty room waits this long for a player to return, and a connection may have no room as long.
IDLE_TIMEOUT_S = 120


@dataclass
class Visit:
    """The state of one connection: when it last spoke, its rate allowance, and its room."""

    heard_at: float
    credit: float = BURST
    room: Room | None = None


class Hall:
    """Routes each client's messages to its room, and enforces the limits on size and rate."""

    def __init__(self, settings: RoomSettings, room_type: type[Room] = Room) -> None:
        self.settings = settings
        self._room_type = room_type
        self.rooms: dict[str, Room] = {}
        self.visits: dict[Connection, Visit] = {}

    def enter(self, connection: Connection) -> None:
        """Accept a new connection, or close it with an error if the server is full."""
        if len(self.visits) >= MOST_CONNECTIONS:
            connection.send(
                Error(code=Code.SERVER_FULL, text="The server is full. Try again soon.")
            )
            connection.close()
        else:
            self.visits[connection] = Visit(self.settings.clock())

    def leave(self, connection: Connection) -> None:
        """Forget a connection, and tell its room that the player has gone."""
        if (visit := self.visits.pop(connection, None)) and visit.room:
            visit.room.leave(connection)

    def receive(self, connection: Connection, frame: str | bytes) -> Watch | None:
        """Answer a frame, or reject it and change nothing.

        A request to watch is handed back, because loading its engine can take seconds.
        """
        if not (visit := self.visits.get(connection)):
            return None
        try:
            self._charge(visit, 1)
            return self._answer(connection, visit, parse(frame))
        except Rejection as rejection:
            connection.send(Error(code=rejection.code, text=str(rejection)))
        if visit.credit < -MOST_DEBT:
            self._dismiss(connection)
        return None

    def _answer(self, connection: Connection, visit: Visit, request: AnyRequest) -> Watch | None:
        """Carry out a valid request, or return it if it asks to watch a replay."""
        if visit.room:
            # Lateness must depend on the clock alone, and not on which task ran first.
            visit.room.tick()
        match request:
            case Watch():
                self._charge(visit, WATCH_COST - 1)
                return request
            case Join() if visit.room:
                raise Rejection(Code.ILLEGAL, "One connection joins one match. Open another.")
            case Join():
                room = self.rooms.get(request.match) or self._new_room()
                room.join(connection, request)
                visit.room = self.rooms[request.match] = room
            case Act() if visit.room:
                visit.room.act(connection, request)
            case Again() if visit.room:
                visit.room.again(connection)
            case _:
                raise Rejection(Code.NOT_JOINED, "Join a match first.")
        return None

    def tick(self) -> None:
        """Run the rooms' clocks, and drop rooms and connections that have been idle too long."""
        cutoff = self.settings.clock() - IDLE_TIMEOUT_S
        for name, room in list(self.rooms.items()):
            room.tick()
            if not room.present and room.left_at < cutoff:
                del self.rooms[name]
        for connection, visit in list(self.visits.items()):
            if not visit.room and visit.heard_at < cutoff:
                self._dismiss(connection)

    def _dismiss(self, connection: Connection) -> None:
        """Forget a connection and close it."""
        self.leave(connection)
        connection.close()

    def _charge(self, visit: Visit, cost: int) -> None:
        """Take a cost from a connection's rate allowance, and reject the request if it is spent."""
        now = self.settings.clock()
        visit.credit = min(BURST, visit.credit + (now - visit.heard_at) * MESSAGES_A_SECOND) - cost
        visit.heard_at = now
        if visit.credit < 0:
            raise Rejection(Code.TOO_FAST, f"Send at most {MESSAGES_A_SECOND} messages a second.")

    def _new_room(self) -> Room:
        """Return a new room. In a full hall, drop the room that has been empty longest."""
        if len(self.rooms) >= MOST_ROOMS:
            empty = {name: room.left_at for name, room in self.rooms.items() if not room.present}
            if not empty:
                raise Rejection(Code.SERVER_FULL, "Every arena is in use. Try again soon.")
            del self.rooms[min(empty, key=empty.__getitem__)]
        return self._room_type(self.settings)
