"""Faults and trials that several lessons use."""

from simlib.workshop.judging import fault
from simlib.workshop.mending import Trial

DROP_REQUEST = fault("drop", "send.request")
DROP_REPLY = fault("drop", "send.reply")
CRASH_BEFORE = fault("crash", "before_effect")
CRASH_AFTER = fault("crash", "after_effect")
COPY_REQUEST = fault("duplicate", "send.request", by="200ms")
# Close together and in one conversation, so that neither a short window nor a narrow scope keeps them apart.
TWO_ORDERS = {"workload.intents": 2, "workload.interval": "2s", "workload.per_context": 2}

LOST_REQUEST = Trial("The first request is lost", {"faults": [DROP_REQUEST]})
LOST_REPLY = Trial("The first reply is lost", {"faults": [DROP_REPLY]})
NETWORK_COPY = Trial("The network delivers the request twice", {"faults": [COPY_REQUEST]})
SAME_ORDER_AGAIN = Trial("A customer orders the same thing again, on purpose", TWO_ORDERS | {"workload.repeat_rate": 1})
ONE_CONVERSATION = Trial("Two different orders share a conversation", TWO_ORDERS)
