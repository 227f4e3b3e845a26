"""This is the relay's end of one connection from the client."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple

import h11

from simlib.live.wire.http import MAX_BYTES

RawHeaders = list[tuple[bytes, bytes]]
# These describe one connection or one encoding of a body, so a relay writes its own.
_HOP_BY_HOP = {
    *(b"host", b"connection", b"keep-alive", b"upgrade", b"http2-settings", b"expect", b"te", b"trailer"),
    *(b"proxy-authorization", b"proxy-connection", b"alt-svc"),
    *(b"content-length", b"transfer-encoding", b"accept-encoding"),
}


class IncomingRequest(NamedTuple):
    verb: str
    target: bytes  # It has the path and the query.
    headers: RawHeaders
    body: bytes


class BadRequest(Exception):
    """The relay will not forward this request."""


def forwarded_headers(headers: Iterable[tuple[bytes, bytes]]) -> RawHeaders:
    return [(name, value) for name, value in headers if name.lower() not in _HOP_BY_HOP]


class ClientConnection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.is_muted = False  # Whatever is sent to a muted client is lost.
        self._reader, self._writer = reader, writer
        self._http = h11.Connection(h11.SERVER)
        self._is_gone = False

    @property
    def is_listening(self) -> bool:
        return not (self.is_muted or self._is_gone or self._writer.is_closing())

    async def request(self) -> IncomingRequest | None:
        """Read the next request. Return None if the client hangs up first."""
        head, body = None, bytearray()
        try:
            while not isinstance(event := self._http.next_event(), h11.EndOfMessage):
                if isinstance(event, h11.Request):
                    head = event
                elif isinstance(event, h11.Data):
                    body += event.data
                elif event is not h11.NEED_DATA:
                    return None
                else:
                    if self._http.they_are_waiting_for_100_continue:
                        self._send(h11.InformationalResponse(status_code=100, headers=[]))
                    if not (data := await self._reader.read(65536)):
                        return None
                    self._http.receive_data(data)
                if len(body) > MAX_BYTES:
                    raise BadRequest(f"a request was larger than {MAX_BYTES // 1_000_000} MB")
        except h11.RemoteProtocolError:
            raise BadRequest("a request was not plain HTTP/1.1") from None
        except ConnectionError:
            return None
        if head is None or not head.target.startswith(b"/"):
            raise BadRequest("a request named a host, and the relay is no proxy")
        headers = forwarded_headers(head.headers.raw_items())
        return IncomingRequest(head.method.decode(), head.target, headers, bytes(body))

    async def wait_for_hang_up(self) -> None:
        """Return once the client has hung up."""
        unread = 0
        with suppress(ConnectionError):
            while unread <= MAX_BYTES and (data := await self._reader.read(65536)):
                self._http.receive_data(data)  # This is the start of its next request.
                unread += len(data)
        self._is_gone = True

    def start_next_request(self) -> bool:
        """Make ready for another request, if this one was answered in full."""
        # Announcing a close after each would be simpler, but Node then takes a cut stream for a finished one.
        if is_reusable := self.is_listening and self._http.our_state is self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
        return is_reusable

    def reply(self, status: int, headers: RawHeaders, body: bytes) -> None:
        self.write(status, [*headers, (b"content-length", b"%d" % len(body))], body)
        self.end()

    def write(self, status: int, headers: RawHeaders, data: bytes) -> None:
        """Send part of a reply's body, after its status and headers if it is the first."""
        if self._http.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            reason = next((each.phrase for each in HTTPStatus if each == status), "")
            self._send(h11.Response(status_code=status, reason=reason, headers=headers))
        if data:
            self._send(h11.Data(data))

    def end(self) -> None:
        self._send(h11.EndOfMessage())

    def close(self) -> None:
        """Before `end`, this breaks the call or the stream."""
        self._writer.close()

    def _send(self, event: h11.Event) -> None:
        if self.is_listening:
            try:
                self._writer.write(self._http.send(event) or b"")
            except h11.LocalProtocolError:
                self.close()
