"""The server is not trusted, so requests go to one origin, and every wait and reply has a bound."""

import asyncio
import json
import os
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Container
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx
from httpx_sse import EventSource, ServerSentEvent

from simlib.live.wire.credentials import Credentials
from simlib.live.wire.protocol import CallFailed, ErrorReply, NeverArrived, Unreachable, error_in

MAX_BYTES = 4_000_000  # This bounds one reply, or one whole stream.
MAX_REDIRECTS = 3
EVENT_STREAM = "text/event-stream"


def http_client(url: httpx.URL) -> httpx.AsyncClient:
    """Make a client that reuses no connection and keeps no cookie. Either would pin it to one replica."""
    return httpx.AsyncClient(
        timeout=None,
        limits=httpx.Limits(max_keepalive_connections=0),
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        trust_env=url.host not in ("127.0.0.1", "localhost", "::1"),
    )


def same_origin(one: httpx.URL, other: httpx.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def without_secrets(url: httpx.URL) -> str:
    """Write an address for people to read. Its query may hold a key."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


def on_origin(origin: httpx.URL, address: object) -> httpx.URL:
    """Keep the path and the query of an address that the server gave, and move them to this origin."""
    try:
        return origin.copy_with(raw_path=origin.join(str(address or "")).raw_path)
    except (httpx.InvalidURL, ValueError):
        raise CallFailed("the server names an endpoint that is not a URL") from None


class LastByteSync:
    """It holds back the last byte of several requests until all else is sent, so that they arrive together."""

    def __init__(self, requests: int) -> None:
        self.opened = asyncio.Event()
        self._missing = requests
        self._left_at: list[float] = []

    @property
    def spread(self) -> float:
        """Return the seconds from the first request's last byte to the last one's."""
        return max(self._left_at, default=0) - min(self._left_at, default=0)

    async def hold(self, body: bytes) -> AsyncIterator[bytes]:
        yield body[:-1]
        self._missing -= 1
        if not self._missing:
            asyncio.get_running_loop().call_later(0.02, self.opened.set)  # The server must accept them all first.
        await self.opened.wait()
        yield body[-1:]
        self._left_at.append(time.monotonic())


@dataclass
class Transport:
    """It talks to the origin of `url` and to no other, so no secret can leave that origin."""

    http: httpx.AsyncClient
    url: httpx.URL
    timeout: float
    credentials: Credentials = field(default_factory=Credentials)

    @asynccontextmanager
    async def open(
        self, request: httpx.Request, sync: LastByteSync | None = None, follows: Container[int] = range(300, 400)
    ) -> AsyncIterator[httpx.Response]:
        """Send a request, and follow the redirects that have these statuses. The caller bounds the wait."""
        url, headers = self._within_origin(request.url), httpx.Headers(self.credentials.headers)
        headers.update(request.headers)
        headers["accept-encoding"] = "identity"  # A small compressed reply can unpack to any size.
        try:
            for _ in range(MAX_REDIRECTS + 1):
                target = url.copy_merge_params(self.credentials.query) if self.credentials.query else url
                content = sync.hold(request.content) if sync else request.content
                async with self.http.stream(request.method, target, headers=headers, content=content) as response:
                    if response.has_redirect_location:
                        url = self._within_origin(url.join(response.headers["location"]))
                    if not (response.has_redirect_location and response.status_code in follows):
                        yield response
                        return
        except (httpx.ConnectError, httpx.ProxyError) as error:
            raise NeverArrived(f"the server cannot be reached ({_cause_of(error)})") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:  # Their messages may quote a header.
            raise Unreachable(f"the connection to the server broke ({type(error).__name__})") from None
        finally:
            if sync:
                sync.opened.set()  # The other requests must not wait for one that failed.
        raise CallFailed(f"the server redirects more than {MAX_REDIRECTS} times")

    def _within_origin(self, url: httpx.URL) -> httpx.URL:
        if not same_origin(url, self.url):
            raise CallFailed(f"the server redirects to another origin, {without_secrets(url)}, which was not contacted")
        return url

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        # The whole call is timed: a timeout for each read would let a slow drip go on for ever.
        try:
            async with asyncio.timeout(self.timeout):
                yield
        except TimeoutError:
            raise Unreachable(f"no complete answer within {self.timeout:g} s") from None

    async def fetch(self, url: httpx.URL, headers: dict[str, str] | None = None) -> Any:
        request = httpx.Request("GET", url, headers={"accept": "application/json", **(headers or {})})
        async with self.in_time(), self.open(request) as response:
            return self.decode(response.status_code, await read(response))

    def decode(self, status: int, body: bytes) -> Any:
        """Return the JSON of a reply or an event, or raise the error that it holds."""
        if status in (401, 403):
            raise ErrorReply(f"HTTP {status}: the server {self.credentials.denial_reason}", status)
        reply, is_html = parse_json(body), body.lstrip().startswith(b"<")
        if is_html and status >= 300:
            raise ErrorReply(f"HTTP {status}, with HTML in place of JSON", status)
        if error := error_in(status, reply, lambda text: self.credentials.redact(text, 200)):
            raise error
        if reply is None:
            kind = "HTML" if is_html else "something else"
            raise CallFailed(f"expected JSON and got {kind}, so this may not be the agent's address")
        return reply


def parse_json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def is_stream(response: httpx.Response) -> bool:
    return response.is_success and response.headers.get("content-type", "").lower().startswith(EVENT_STREAM)


async def chunks(response: httpx.Response) -> AsyncGenerator[bytes, None]:
    if response.headers.get("content-encoding", "identity") != "identity":
        raise CallFailed("the reply is compressed, though the request declined that")
    async for chunk in response.aiter_raw():
        if response.num_bytes_downloaded > MAX_BYTES:
            raise CallFailed(f"the reply is larger than {MAX_BYTES // 1_000_000} MB")
        yield chunk


async def read(response: httpx.Response) -> bytes:
    return b"".join([chunk async for chunk in chunks(response)])


def server_sent_events(body: AsyncIterator[bytes]) -> AsyncGenerator[ServerSentEvent, None]:
    # The parser holds a last CR back in case an LF follows, which would keep a finished event waiting.
    prompt = (chunk + b"\n" if chunk.endswith(b"\r\r") else chunk async for chunk in body)
    stream = httpx.Response(200, headers={"content-type": EVENT_STREAM}, content=prompt, default_encoding="utf-8-sig")
    return EventSource(stream).aiter_sse()


def is_ping(event: ServerSentEvent) -> bool:
    return not event.data.strip() or event.event in ("ping", "heartbeat", "keepalive")


def _cause_of(error: BaseException) -> str:
    """Describe the innermost error, as the outer ones say only that something failed."""
    inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    if isinstance(inner, Exception) and not isinstance(error, ssl.SSLError):
        return _cause_of(inner)
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno).lower()
    return str(error) or type(error).__name__
