"""A TCP proxy on loopback whose connections can be cut, or go silent without closing."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Coroutine
from random import Random
from typing import Self

from tests.clients.harness import free_ports


class Connection:
    def __init__(self, client: asyncio.StreamWriter, server: asyncio.StreamWriter) -> None:
        self.sides = [client, server]
        self.flowing = asyncio.Event()
        self.used_at = time.monotonic()

    async def forward(self, source: asyncio.StreamReader, destination: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError):
            while data := await source.read(65536):
                await self.flowing.wait()
                self.used_at = time.monotonic()
                destination.write(data)
                await destination.drain()
        # A silent network does not pass on a close either.
        await self.flowing.wait()
        destination.close()

    def silence(self) -> None:
        self.flowing.clear()

    def resume(self) -> None:
        """What was sent meanwhile arrives late."""
        self.flowing.set()

    def cut(self) -> None:
        for side in self.sides:
            side.transport.abort()
        self.flowing.set()


Action = Callable[[Connection], None]


class Proxy:
    """Runs on a thread of its own. Its public methods are for other threads."""

    def __init__(self, server_port: int) -> None:
        self.port = free_ports()
        self.server_port = server_port
        self.connections: set[Connection] = set()
        self.silences_new = False
        self.loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        self.listener = self.loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", self.port))
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._close())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def apply(self, action: Action) -> None:
        """Calls a method of Connection on each open one."""
        self._run(self._apply(action, list))

    def apply_to_one(self, action: Action, random: Random) -> None:
        """The same for one of the ten that were used last, since most of a pool is idle."""

        def pick(connections: set[Connection]) -> list[Connection]:
            busy = sorted(connections, key=lambda connection: connection.used_at)[-10:]
            return random.sample(busy, min(1, len(busy)))

        self._run(self._apply(action, pick))

    def partition(self) -> None:
        """Silences new connections too."""
        self.silences_new = True
        self.apply(Connection.silence)

    def resume(self) -> None:
        self.silences_new = False
        self.apply(Connection.resume)

    def _run(self, coroutine: Coroutine[None, None, None]) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    async def _apply(self, action: Action, pick: Callable[[set[Connection]], list[Connection]]) -> None:
        for connection in pick(self.connections):
            action(connection)

    async def _close(self) -> None:
        self.listener.close()
        await self._apply(Connection.cut, list)
        if serving := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(serving, timeout=5)

    async def _serve(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        try:
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self.server_port)
        except OSError:
            to_client.close()
            return
        connection = Connection(to_client, to_server)
        if not self.silences_new:
            connection.resume()
        self.connections.add(connection)
        await asyncio.gather(connection.forward(from_client, to_server), connection.forward(from_server, to_client))
        self.connections.remove(connection)
