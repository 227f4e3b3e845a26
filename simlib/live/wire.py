"""JSON-RPC over HTTP with a server that is not trusted: one origin, and a bound on every wait and reply."""

import asyncio
import json
import os
import re
import ssl
import uuid
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

import httpx

MAX_BYTES = 4_000_000  # of one reply, or one whole stream
MAX_REDIRECTS = 3
EVENT_STREAM = "text/event-stream"
LOOPBACK = ("127.0.0.1", "localhost", "::1")

TASK_NOT_FOUND, UNSUPPORTED_OPERATION, VERSION_NOT_SUPPORTED = -32001, -32004, -32009
INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32600, -32601, -32602, -32603

Json = dict[str, Any]


class CallFailed(Exception):
    """A call gave nothing to use. The message says why."""


class Unreachable(CallFailed):
    """No answer came."""


class Refused(CallFailed):
    """The server said no, with an HTTP status or a JSON-RPC error."""

    def __init__(self, text: str, status: int, code: object = None) -> None:
        super().__init__(text)
        self.status = status
        self.code = code

    @property
    def unsupported(self) -> bool:
        """The server lacks the method."""
        if self.code is None:
            return self.status in (404, 405, 501)
        return self.code in (METHOD_NOT_FOUND, UNSUPPORTED_OPERATION, VERSION_NOT_SUPPORTED)

    @property
    def malformed(self) -> bool:
        """The server did not like the request's form, so it started nothing and another form may do."""
        codes = (INVALID_REQUEST, INVALID_PARAMS, TASK_NOT_FOUND)
        about_context = bool(re.search(r"context.?id", str(self), re.I))
        return self.unsupported or self.code in codes or self.status in (400, 422) or about_context

    @property
    def as_repeat(self) -> bool:
        """Given that its first copy was accepted, the message was refused for being a repeat, not for overload."""
        if self.status in (401, 403, 429) or self.status >= 500:
            return False
        if self.status in (409, 422) or self.code in (409, 422, INVALID_REQUEST, INVALID_PARAMS):
            return True
        return bool(
            re.search(r"conflict|duplicate|already|idempoten|mismatch|message.?id|still running", str(self), re.I)
        )


class Wire:
    """Talks to the origin of `url` and to no other, so the token cannot leave it."""

    def __init__(self, url: httpx.URL, token: str, timeout: float) -> None:
        self.url = url
        self.timeout = timeout
        self._token = token
        # Compression is declined, since a small compressed reply can unpack to any size.
        headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._http = httpx.AsyncClient(headers=headers, timeout=None, trust_env=url.host not in LOOPBACK)

    async def aclose(self) -> None:
        await self._http.aclose()

    def is_home(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    async def fetch(self, url: httpx.URL) -> Any:
        async with self._in_time(), self._open("GET", url) as response:
            return self._decode(response, await _read(response))

    async def call(self, url: httpx.URL, version: str, method: str, params: Json, accept: str) -> Json:
        """The first result. If more were to come, the stream is cut."""
        async with self._in_time(), aclosing(self.stream(url, version, method, params, accept)) as results:
            async for result in results:
                return result
        raise CallFailed("the reply was empty")

    async def stream(
        self, url: httpx.URL, version: str, method: str, params: Json, accept: str = EVENT_STREAM
    ) -> AsyncGenerator[Json, None]:
        """Each result of an event stream, or the one result of a plain reply. The caller bounds the wait."""
        request = {"jsonrpc": "2.0", "id": str(uuid.uuid4()), "method": method, "params": params}
        async with self._open("POST", url, json=request, headers={"A2A-Version": version, "Accept": accept}) as reply:
            if reply.is_success and reply.headers.get("content-type", "").lower().startswith(EVENT_STREAM):
                async with aclosing(_events(reply)) as events:
                    async for data in events:
                        yield self._result(reply, data)
            else:
                yield self._result(reply, await _read(reply))

    def _result(self, response: httpx.Response, body: bytes) -> Json:
        reply = self._decode(response, body)
        if not isinstance(reply, dict) or not isinstance(result := reply.get("result"), dict):
            raise CallFailed("the reply is JSON, but not a JSON-RPC result")
        return result

    def _decode(self, response: httpx.Response, body: bytes) -> Any:
        status = response.status_code
        if status in (401, 403):
            cause = (
                "refused the token" if self._token else "wants a bearer token (A2A_VALID_TOKEN, or token= in Python)"
            )
            raise Refused(f"HTTP {status}: the server {cause}", status)
        try:
            reply = json.loads(body)
        except (ValueError, RecursionError):
            kind = "HTML" if body.lstrip().startswith(b"<") else "something else"
            if response.is_success:
                raise CallFailed(f"expected JSON and got {kind}, so this may not be the agent's address") from None
            raise Refused(f"HTTP {status}" + ", with HTML in place of JSON" * (kind == "HTML"), status) from None
        if isinstance(reply, dict) and (error := reply.get("error")):
            code, said = (error.get("code"), error.get("message")) if isinstance(error, dict) else (None, error)
            text = f"HTTP {status}, " * (status != 200) + f"error {code}" * (code is not None)
            raise Refused(scrub(f"{text.rstrip(', ') or 'error'}: {said}", self._token, 200), status, code)
        if not response.is_success:
            raise Refused(f"HTTP {status}", status)
        return reply

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        # The whole call is timed: a timeout for each read would let a slow drip go on for ever.
        try:
            async with asyncio.timeout(self.timeout):
                yield
        except TimeoutError:
            raise Unreachable(f"no complete answer within {self.timeout:g} s") from None

    @asynccontextmanager
    async def _open(self, verb: str, url: httpx.URL, **request: Any) -> AsyncIterator[httpx.Response]:
        try:
            for _ in range(MAX_REDIRECTS + 1):
                if not self.is_home(url):
                    raise CallFailed(f"it redirects to another origin, {url}; probe that address if you trust it")
                async with self._http.stream(verb, url, **request) as response:
                    if not response.has_redirect_location:
                        yield response
                        return
                    url = url.join(response.headers["location"])
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unreachable(_cause(error)) from None
        raise CallFailed(f"it redirects more than {MAX_REDIRECTS} times")


def scrub(text: str, token: str, limit: int = 1000) -> str:
    """Text that may quote a server, made fit to print: no token, no terminal codes, and of bounded length."""
    if token:
        text = text.replace(token, "[token]")
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:limit])
    return shown + "…" * (len(text) > limit)


def _cause(error: BaseException) -> str:
    """The innermost error, as the outer ones say only that something failed."""
    while (
        inner := error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    ):
        if not isinstance(inner, Exception) or isinstance(error, ssl.SSLError):
            break
        error = inner
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno).lower()
    return f"the connection failed: {str(error) or type(error).__name__}"


async def _chunks(response: httpx.Response) -> AsyncGenerator[bytes, None]:
    if response.headers.get("content-encoding", "identity") != "identity":
        raise CallFailed("the reply is compressed, though the request declined that")
    async for chunk in response.aiter_raw():
        if response.num_bytes_downloaded > MAX_BYTES:
            raise CallFailed(f"the reply is larger than {MAX_BYTES // 1_000_000} MB")
        yield chunk


async def _read(response: httpx.Response) -> bytes:
    return b"".join([chunk async for chunk in _chunks(response)])


async def _events(response: httpx.Response) -> AsyncGenerator[bytes, None]:
    """The data of each server-sent event. Comments and pings are skipped."""
    rest, data, name = b"", [], b""
    async for chunk in _chunks(response):
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            field, _, value = line.rstrip(b"\r").partition(b":")
            if field == b"data":
                data.append(value)
            elif field == b"event":
                name = value.strip()
            elif not line.strip():
                if (event := b"\n".join(data).strip()) and name not in (b"ping", b"heartbeat", b"keepalive"):
                    yield event
                data, name = [], b""
