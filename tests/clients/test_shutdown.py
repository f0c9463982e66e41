"""SIGTERM to `refold up`."""

import contextlib
import socket

from harness import LEDGER, up

UPLOADS = [f"{LEDGER}/movements", f"{LEDGER}/subscriptions/view/pause", "/v1/webhooks"]


def test_up_ends_within_25_seconds_though_each_service_has_a_request_that_never_does() -> None:
    with up("--read-timeout", "600") as stack, contextlib.ExitStack() as connections:
        for offset, path in enumerate(UPLOADS):
            connection = connections.enter_context(socket.create_connection(("127.0.0.1", stack.port + offset)))
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n"
            connection.sendall(head.encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
        stack.process.terminate()
        assert stack.process.wait(timeout=25) == 0
