"""The probes that repeat a message and count the tasks that come of it."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from simlib.live.client import Client
from simlib.live.design import Facts
from simlib.live.protocol import ACTIVE, Outgoing, Task, new_id
from simlib.live.report import Finding
from simlib.live.waiting import ticks
from simlib.live.wire import CallFailed, Refused

COPIES = 4
LIST_GRACE = 0.25  # seconds for a task that no reply named to show in the list


@dataclass
class Tally:
    """What came of the copies of one message."""

    replies: list[Task] = field(default_factory=list)
    refusals: list[Refused] = field(default_factory=list)  # as repeats
    failures: list[CallFailed] = field(default_factory=list)  # for other reasons, so their fate is unknown
    listed: list[Task] = field(default_factory=list)
    list_note: str = ""

    @property
    def task_ids(self) -> list[str]:
        return list(dict.fromkeys(task.id for task in self.replies + self.listed))

    async def send(self, client: Client, message: Outgoing) -> None:
        try:
            self.replies.append(await client.send(message))
        except CallFailed as failure:
            if isinstance(failure, Refused) and failure.as_repeat:
                self.refusals.append(failure)
            else:
                self.failures.append(failure)

    async def judge(self, client: Client, message: Outgoing, what: str) -> Finding:
        """Replies can name one task while the server made two, so the list has a say."""
        if not self.replies:
            raise [*self.failures, *self.refusals][0]
        await self._list(client, message)
        ids = self.task_ids
        if len(ids) > 1:
            return Finding("fail", f"{what} made {len(ids)} tasks: {', '.join(ids)}. {self.list_note}")
        if self.failures:
            return Finding("inconclusive", f"{what}: a copy got no usable answer ({self.failures[0]}).")
        refused = f" The server refused {len(self.refusals)} ({self.refusals[0]})." if self.refusals else ""
        return Finding("pass", f"{what} made one task, {ids[0]}.{refused} {self.list_note}")

    async def _list(self, client: Client, message: Outgoing) -> None:
        try:
            async for _ in ticks(client.patience):
                if await client.find(message):
                    break
            await asyncio.sleep(LIST_GRACE)
            self.listed = await client.find(message)
        except CallFailed as failure:
            self.list_note = f"Only the replies' task ids were compared, as there was no list ({failure})."
        else:
            self.list_note = f"ListTasks shows {len(self.listed) or 'none, so only the replies were compared'}."


async def duplicate(client: Client, message: Outgoing, facts: Facts) -> Finding:
    tally = Tally([await _send_and_let_end(client, message)])
    await tally.send(client, message)
    finding = await tally.judge(client, message, "One messageId, sent twice,")
    facts.dedups = _learnt(finding)
    if facts.dedups:
        # A server that keys on the context or the payload has passed too, and it swallows real requests.
        with suppress(CallFailed):
            control = await client.send(replace(message, message_id=new_id()))
            facts.keyed_by_message_id = control.id != tally.replies[0].id
    if facts.keyed_by_message_id is False:
        warning = "But a new messageId got that task too: the key is something else, so a deliberate repeat is lost."
        return replace(finding, evidence=f"{finding.evidence} {warning}")
    return finding


async def concurrent_duplicate(client: Client, message: Outgoing, facts: Facts) -> Finding:
    tally = Tally()
    await asyncio.gather(*(tally.send(client, message) for _ in range(COPIES)))
    finding = await tally.judge(client, message, f"One messageId, sent {COPIES} times at once,")
    facts.dedups_concurrently = _learnt(finding)
    facts.refuses_running_repeat = bool(tally.refusals)
    return finding


async def changed_payload(client: Client, message: Outgoing, facts: Facts) -> Finding:
    tally = Tally([await _send_and_let_end(client, message)])
    await tally.send(client, replace(message, text=f"{message.text} (changed)"))
    finding = await tally.judge(client, message, "One messageId with two payloads")
    if finding.verdict == "inconclusive":
        return finding
    facts.changed_payload = "forked" if finding.verdict == "fail" else "refused" if tally.refusals else "replayed"
    caveat = " The caller is not told that its change was ignored." * (facts.changed_payload == "replayed")
    return replace(finding, evidence=f"The change was {facts.changed_payload}. {finding.evidence}{caveat}")


async def window(client: Client, message: Outgoing, facts: Facts, wait: float) -> Finding:
    started = time.monotonic()
    tally = Tally([await client.send(message)])
    await asyncio.sleep(wait)
    await tally.send(client, message)
    elapsed = time.monotonic() - started
    finding = await tally.judge(client, message, f"One messageId, sent again after {wait:g} s,")
    if finding.verdict == "pass":
        facts.window_at_least = wait
    elif finding.verdict == "fail":
        facts.window_below = elapsed
    return finding


async def _send_and_let_end(client: Client, message: Outgoing) -> Task:
    """Waiting tells a server with no keys from one that stores them late, which only copies sent at once catch."""
    first = task = await client.send(message)
    with suppress(CallFailed):
        async for _ in ticks(client.patience):
            if task.state not in ACTIVE:
                break
            task = await client.get(first.id)
    return first


def _learnt(finding: Finding) -> bool | None:
    return None if finding.verdict == "inconclusive" else finding.verdict == "pass"
