"""An A2A client that never retries, so that the probes choose every message that is sent."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from itertools import product

from simlib.live.card import Endpoint
from simlib.live.protocol import OLD_METHODS, Event, Outgoing, Task, objects, read_event
from simlib.live.wire import EVENT_STREAM, METHOD_NOT_FOUND, CallFailed, Json, Refused, Wire

MAX_PAGES = 50


class Client:
    def __init__(self, wire: Wire, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.timeout = wire.timeout
        self.patience = wire.timeout / 4  # for waits that a probe can do without
        self.version = endpoint.versions[0]
        self.sends_context = True
        self.accepted = False  # has the server taken any message?
        self.task_ids: set[str] = set()  # that sends have been answered with
        self._wire = wire
        self._negotiating = asyncio.Lock()

    async def send(self, message: Outgoing, *, blocking: bool = False) -> Task:
        return await self._open("SendMessage", message, blocking)

    async def send_and_hang_up(self, message: Outgoing) -> Task:
        """Open a stream, and cut it after its first event."""
        return await self._open("SendStreamingMessage", message, blocking=True)

    async def subscribe(self, task_id: str) -> AsyncGenerator[Event, None]:
        request = self._worded("SubscribeToTask", {"id": task_id})
        async with aclosing(self._wire.stream(self.endpoint.url, self.version, *request)) as results:
            async for result in results:
                yield read_event(result)

    async def get(self, task_id: str) -> Task:
        return read_event(await self._call("GetTask", {"id": task_id})).task

    async def find(self, message: Outgoing) -> list[Task]:
        """The tasks that ListTasks shows for a message that has a context to itself."""
        if self.version != "1.0":
            raise Refused("A2A 0.3 has no ListTasks", 200, METHOD_NOT_FOUND)
        params: Json = {"pageSize": 100} | ({"contextId": message.context_id} if self.sends_context else {})
        found: dict[str, Task] = {}
        try:
            async with asyncio.timeout(self.timeout):
                for _ in range(MAX_PAGES):
                    page = await self._call("ListTasks", params)
                    if "tasks" not in page and page.keys() - {"nextPageToken", "pageSize", "totalSize"}:
                        raise CallFailed("the result is not a list of tasks")
                    for task in (read_event(item).task for item in objects(page.get("tasks"))):
                        # The server may have ignored the filter.
                        if task.context_id == message.context_id or message.message_id in task.message_ids:
                            found[task.id] = task
                    if not page.get("nextPageToken"):
                        return list(found.values())
                    params["pageToken"] = page["nextPageToken"]
        except TimeoutError:
            raise CallFailed(f"the list did not end within {self.timeout:g} s") from None
        raise CallFailed(f"the list did not end within {MAX_PAGES} pages")

    async def _open(self, method: str, message: Outgoing, blocking: bool) -> Task:
        def attempt() -> Awaitable[Json]:
            return self._call(method, message.params(self.version, blocking=blocking, with_context=self.sends_context))

        async with self._negotiating:
            result = None if self.accepted else await self._negotiate(attempt)
        task = read_event(await attempt() if result is None else result).task
        self.task_ids.add(task.id)
        return task

    async def _negotiate(self, attempt: Callable[[], Awaitable[Json]]) -> Json:
        """Send the first message in each form until one is taken: a server may refuse 1.0, or a client's contextId."""
        refusals = []
        for with_context, version in product((True, False), self.endpoint.versions):
            self.sends_context, self.version = with_context, version
            try:
                result = await attempt()
            except Refused as refusal:
                if not refusal.malformed:
                    raise
                refusals.append(refusal)
            else:
                self.accepted = True
                return result
        raise min(refusals, key=lambda refusal: refusal.unsupported)

    async def _call(self, method: str, params: Json) -> Json:
        accept = EVENT_STREAM if method == "SendStreamingMessage" else "application/json"
        return await self._wire.call(self.endpoint.url, self.version, *self._worded(method, params), accept)

    def _worded(self, method: str, params: Json) -> tuple[str, Json]:
        if self.version != "1.0":
            return OLD_METHODS[method], params
        return method, params | ({"tenant": self.endpoint.tenant} if self.endpoint.tenant else {})
