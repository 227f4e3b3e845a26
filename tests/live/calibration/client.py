"""A retrying client on the official SDK's transport and a real clock. It shares no code with the simulated one."""

import asyncio
import uuid
from contextlib import aclosing, asynccontextmanager, suppress

import httpx
from a2a import types as a2a
from a2a.client.errors import A2AClientError
from a2a.client.transports.jsonrpc import JsonRpcTransport
from a2a.utils.constants import TERMINAL_TASK_STATES
from a2a.utils.errors import InvalidParamsError, TaskNotFoundError, UnsupportedOperationError

NO_REPLY = (TimeoutError, A2AClientError)


@asynccontextmanager
async def connect(url):
    headers = {"A2A-Version": "1.0", "Connection": "close"}
    # There is no TLS here, and loading the certificates would stall every other pair's clock.
    async with httpx.AsyncClient(headers=headers, timeout=None, trust_env=False, verify=False) as http:
        yield JsonRpcTransport(http, a2a.AgentCard(), url)


class RetryingClient:
    def __init__(self, transport, settings):
        self.transport = transport
        self.policy = settings["client"]
        self.reads_first = settings["strategy"].startswith("read-before-resend")
        self.message_id, self.context_id = str(uuid.uuid4()), str(uuid.uuid4())

    async def run(self):
        """What it ends up believing."""
        for attempt in range(self.policy["attempts"]):
            try:
                state = await self._attempt(attempt)
            except InvalidParamsError:  # the body of the 409
                return "failed"
            except TaskNotFoundError:
                continue
            if state in TERMINAL_TASK_STATES:
                return "succeeded" if state == a2a.TaskState.TASK_STATE_COMPLETED else "failed"
            if state is not None:
                break
        return "unknown"

    async def _attempt(self, number):
        """The last state seen, or None to send again."""
        try:
            task = await self._send(self._request(number))
        except NO_REPLY:
            await asyncio.sleep(self.policy["backoff"])
            task = await self._look() if self.reads_first else None
        if task is None:
            return None
        with suppress(TimeoutError):
            async with asyncio.timeout(self.policy["stall_cap"]):
                await self._follow(task)
        return task.status.state

    def _request(self, number):
        text = "charge the card" + f" (attempt {number})" * (self.policy["payload"] == "timestamped")
        ids = {"message_id": self.message_id, "context_id": self.context_id}
        return a2a.SendMessageRequest(
            message=a2a.Message(role=a2a.Role.ROLE_USER, parts=[a2a.Part(text=text)], **ids),
            configuration=a2a.SendMessageConfiguration(return_immediately=self.policy["mode"] == "polling"),
        )

    async def _send(self, request):
        if self.policy["mode"] != "streaming":
            return (await asyncio.wait_for(self.transport.send_message(request), self.policy["timeout"])).task
        async with aclosing(self.transport.send_message_streaming(request)) as events:
            task = (await anext(events)).task
            await _listen(events, task)
        return task if _ended(task) or self.policy["on_cut"] == "recover" else None

    async def _look(self):
        page = await self.transport.list_tasks(a2a.ListTasksRequest(context_id=self.context_id))
        mine = (task for task in page.tasks if any(sent.message_id == self.message_id for sent in task.history))
        return next(mine, None)

    async def _follow(self, task):
        polling = self.policy["mode"] == "polling"
        while not _ended(task):
            if polling:
                await asyncio.sleep(self.policy["poll"])
            task.CopyFrom(await self.transport.get_task(a2a.GetTaskRequest(id=task.id)))
            if not polling and not _ended(task):
                async with aclosing(self.transport.subscribe(a2a.SubscribeToTaskRequest(id=task.id))) as events:
                    await _listen(events, task)


async def _listen(events, task):
    with suppress(A2AClientError, UnsupportedOperationError):  # cut, or refused as ended
        async for event in events:
            if event.HasField("status_update"):
                task.status.CopyFrom(event.status_update.status)
            elif event.HasField("task"):
                task.CopyFrom(event.task)


def _ended(task):
    return task.status.state in TERMINAL_TASK_STATES
