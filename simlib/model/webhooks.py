"""Push notifications: one POST for each event, tried again until it is acknowledged."""

from typing import TYPE_CHECKING

from simlib.model.calls import Inbox
from simlib.model.chance import Intent
from simlib.model.clock import SECOND
from simlib.model.protocol import Fate, Receipt, Signal, Update
from simlib.model.task import Task

if TYPE_CHECKING:
    from simlib.model.replica import Replica

RETRY_GAP = 5 * SECOND


class Webhook:
    """A client's address, registered on a task."""

    def __init__(self, intent: Intent, inbox: Inbox, task: Task) -> None:
        self.intent, self.inbox, self._task = intent, inbox, task

    def tell(self, update: Update) -> None:
        # The stall cap can end a task while its replica is down; then any other one sends the news.
        owner = self._task.replica
        sender = next((replica for replica in (owner, *owner.world.server.replicas) if replica.is_up), None)
        if sender:
            _Delivery(self, sender).post(update, owner.world.config.server.push_attempts)


class _Delivery:
    def __init__(self, hook: Webhook, sender: "Replica") -> None:
        self._hook, self._sender, self._life = hook, sender, sender.life
        self._acknowledged = False

    def post(self, update: Update, tries: int) -> None:
        if self._acknowledged or self._sender.life != self._life:
            return
        world = self._sender.world
        world.network.requests["push"].carry(self._hook.intent, self._sender.name, update, self._receive)
        if tries > 1:
            world.clock.deadline(RETRY_GAP, self.post, update, tries - 1)

    def _receive(self, update: Update) -> Receipt:
        # The endpoint acknowledges even when the client has finished.
        self._sender.world.network.replies["push"].carry(self._hook.intent, "client", Signal.ACK, self._acknowledge)
        return self._hook.inbox.put(update)

    def _acknowledge(self, _: Signal) -> Receipt:
        self._acknowledged = True
        return self._sender.name, Fate.DELIVERED if self._sender.is_up else Fate.DOWN
