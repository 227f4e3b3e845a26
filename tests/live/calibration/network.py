"""A TCP proxy on loopback that drops, delays, copies and cuts real HTTP, as a script says."""

import asyncio
import json
import re
from contextlib import closing, suppress


class FaultyProxy:
    """Carries one request for each connection. Each fault strikes the first message that it fits."""

    def __init__(self, server, faults):
        self.server = server
        self.waiting = [fault for fault in faults if fault["do"] != "crash"]
        self._jobs = []
        self._deliveries = []

    async def __aenter__(self):
        self._listener = await asyncio.start_server(lambda *ends: self._spawn(self._carry(*ends)), "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}/"
        return self

    async def __aexit__(self, *exception):
        self._listener.close()
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)

    async def drained(self):
        """Wait for requests that are still on their way."""
        await asyncio.gather(*self._deliveries)

    def _spawn(self, work):
        self._jobs.append(asyncio.create_task(work))

    def _strikes(self, do, at):
        fault = next((fault for fault in self.waiting if (fault["do"], fault["at"]) == (do, at)), None)
        if fault:
            self.waiting.remove(fault)
        return fault

    async def _carry(self, reader, writer):
        with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError):
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head, re.I)[1]))
            call = "send" if json.loads(body)["method"].startswith("Send") else "other"
            if self._strikes("drop", f"{call}.request"):
                await reader.read()  # silence, until the client gives up
                return
            if delay := self._strikes("delay", f"{call}.request"):
                self._deliveries.append(asyncio.create_task(asyncio.sleep(delay["by"])))
                await self._deliveries[-1]
            if self._strikes("duplicate", f"{call}.request"):
                self._spawn(self._exchange(head + body, None))
            if self._strikes("drop", f"{call}.reply"):
                await self._exchange(head + body, None)
                await reader.read()
            else:
                await self._exchange(head + body, writer)

    async def _exchange(self, request, client):
        """Pass a request on, and its reply back to `client` if there is one."""
        reader, writer = await asyncio.open_connection("127.0.0.1", await self.server.port())
        with closing(writer):
            writer.write(request)
            events = 0
            async for line in reader:
                events += line.startswith(b"data:")
                if events > 1 and self._strikes("drop", "stream.event"):
                    return
                if client and not client.is_closing():
                    client.write(line)
