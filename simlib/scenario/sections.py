"""The sections of a scenario. Each key's type, default, range, role and help text stand here, and only here."""

from typing import Annotated, Any

from pydantic import model_validator

from simlib.scenario import units
from simlib.scenario.fields import (
    Duration,
    DurationOrOff,
    Flag,
    Period,
    PeriodOrOff,
    Rate,
    Table,
    Time,
    choice,
    count,
    design,
    duration,
    number,
    table,
    tables,
    world,
)

MOST_INTENTS = 1_000_000
CALLS = ("send", "answer", "read", "subscribe", "cancel", "push")
MESSAGE_STEPS = (*(f"{call}.{half}" for call in CALLS for half in ("request", "reply")), "stream.event")
SERVER_STEPS = ("accepted", "before_effect", "after_effect")
MESSAGE_FAULTS = ("drop", "delay", "duplicate")
SERVER_FAULTS = ("crash", "hang")


class Workload(Table):
    intents: Annotated[int, count(1, MOST_INTENTS)] = world(1000, "How many intents to simulate")
    interval: Annotated[float, duration(longest=30 * units.DAY)] = world(1.0, "Mean gap between intents")
    arrivals: Annotated[str, choice("fixed", "poisson")] = world("fixed", "Even gaps, or random ones")
    clients: Annotated[int, count(1, MOST_INTENTS)] = world(1, "Callers; intents are dealt to them in turn")
    per_context: Annotated[int, count(1, MOST_INTENTS)] = world(
        1, "A caller's consecutive intents that share a contextId"
    )
    repeat_rate: Rate = world(0.0, "Chance that an intent asks, on purpose, what its caller's previous one asked")
    per_day: Annotated[int | None, count(1, 10**12).or_off()] = world(
        None, "Real intents a day, for scaling rates to counts"
    )


class Outage(Table):
    at: Duration
    lasts: Duration


class Network(Table):
    latency: Time = world(0.05, "One-way delay, drawn for each message")
    request_loss: Rate = world(0.0, "Chance that a request is lost; a webhook POST is a request")
    reply_loss: Rate = world(0.0, "Chance that a reply is lost")
    burst: PeriodOrOff = world(None, "Mean length of a loss burst: losses keep their rates but come in spells")
    duplication: Rate = world(0.0, "Chance that a request arrives twice")
    stream_cut: Rate = world(0.0, "Chance that the connection breaks at a stream event")
    outages: Annotated[tuple[Outage, ...], tables("outages", Outage, 1000, "network.outages")] = world(
        (), 'Spells in which all that is sent is lost, as [{ at = "10s", lasts = "30s" }]'
    )


class Proxy(Table):
    retries: Annotated[int, count(0, 100)] = world(0, "Times the proxy repeats an unanswered SendMessage")
    retry_after: Duration = world(2.0, "How long the proxy waits before each repeat")
    idle_timeout: PeriodOrOff = world(None, "The proxy cuts a call or stream that is silent this long")


class RetryBudget(Table):
    ratio: Annotated[float, number(0, 1000)]
    size: Annotated[float, number(0, 1_000_000)]


class Client(Table):
    mode: Annotated[str, choice("blocking", "polling", "streaming", "push")] = design(
        "blocking", "How the client learns the result"
    )
    timeout: Period = design(5.0, "How long it waits for any reply", "5s", "30s", "2min", "10min")
    attempts: Annotated[int, count(1, 100)] = design(3, "Sends for one intent, the first included", 1, 3, 6)
    backoff: Duration = design(1.0, "First wait after a failed call", "1s", "10s")
    backoff_factor: Annotated[float, number(1, 100)] = design(2.0, "Each wait is this many times the last", 1, 2, 4)
    backoff_cap: Duration = design(30.0, "Longest wait", "5s", "30s", "2min")
    jitter: Annotated[str, choice("none", "full", "equal", "decorrelated")] = design(
        "none", "How the waits are randomised"
    )
    retry_budget: Annotated[RetryBudget | None, table("budget", RetryBudget).or_off()] = design(
        None,
        "A caller's bucket, as { ratio = 0.1, size = 5 }: an intent adds ratio, a resend costs 1",
        "off",
        {"ratio": 0.1, "size": 5},
    )
    message_id: Annotated[str, choice("per-intent", "per-attempt", "counter")] = design(
        "per-intent", "How messageIds are made; with counter, each caller numbers its intents"
    )
    id_reuse_rate: Rate = world(0.0, "Chance that an intent wrongly carries its caller's previous messageId")
    payload: Annotated[str, choice("stable", "timestamped")] = design(
        "stable", "A timestamped payload differs on each attempt"
    )
    context: Annotated[str, choice("client", "server")] = design("client", "Who makes the contextId")
    poll: Period = design(1.0, "Gap between GetTask calls", "1s", "5s")
    poll_factor: Annotated[float, number(1, 100)] = design(1.0, "Stretches the gap, up to backoff_cap", 1, 2)
    reads: Annotated[int, count(1, 1000)] = design(
        5, "Unanswered reads, subscribes or cancels in a row before it stops", 5, 10
    )
    failed_read: Annotated[str, choice("retry", "resend")] = design(
        "retry", 'With resend, an unanswered ListTasks is taken for "absent"'
    )
    confirm_absent: Annotated[int, count(1, 1000)] = design(
        1, "Reads in a row that must show absence before a resend", 1, 3, 10
    )
    on_conflict: Annotated[str, choice("retry", "fail")] = design("retry", 'What it does on "still running"')
    on_cut: Annotated[str, choice("recover", "resend", "assume-failed", "assume-done")] = design(
        "recover", "What it does when a stream is cut"
    )
    on_failed: Annotated[str, choice("stop", "new-task")] = design("stop", "What it does when its task is FAILED")
    stall_cap: Duration = design(300.0, "How long it follows a task, from learning its id", "60s", "5min", "30min")
    on_stall: Annotated[str, choice("give-up", "cancel", "new-task", "cancel-then-new-task")] = design(
        "give-up", "What it does when the task is still active at stall_cap"
    )
    event_dedup: Flag = design(True, "Skip stream and webhook events that it has had already")


class Server(Table):
    work: Time = world(1.0, "Length of an execution")
    effect_at: Rate = world(0.5, "How far through the work the effect happens")
    chunks: Annotated[int, count(1, 1000)] = world(1, "Chunks of the one artifact")
    reject_rate: Rate = world(0.0, "Chance that a task is REJECTED at once")
    failure_rate: Rate = world(0.0, "Chance that an execution fails just before the effect")
    hang_rate: Rate = world(0.0, "Chance that an execution hangs for ever just before the effect")
    input_rate: Rate = world(0.0, "Chance that an execution asks for input just before the effect")
    workers: Annotated[int | None, count(1, 100_000).or_off()] = world(None, "Executions at once on a replica")
    read_lag: Duration = world(0.0, "Reads see the store as it was this long ago")
    replicas: Annotated[int, count(1, 100)] = world(1, "Replicas; requests go to them in turn")
    store: Annotated[str, choice("durable", "memory")] = design(
        "durable", "Tasks are shared by replicas, or each one's own and lost in a crash"
    )
    restart_every: PeriodOrOff = world(None, "Mean time between a replica's crashes")
    downtime: Duration = world(2.0, "How long a replica is down")
    deploy_every: PeriodOrOff = world(None, "Time between rolling deploys")
    drain: Duration = design(30.0, "How long a replica runs on after a deploy takes it out", "30s", "2min", "10min")
    on_restart: Annotated[str, choice("fail", "resume", "ignore")] = design(
        "fail", "What a replica does with its active tasks when it comes back"
    )
    stall_cap: DurationOrOff = design(
        None, "A task still active this long after it was made is FAILED", "off", "60s", "4min", "20min"
    )
    fencing: Flag = design(True, "Stop an execution when its task is canceled or failed")
    on_disconnect: Annotated[str, choice("continue", "abort")] = design(
        "continue", "What losing the call that made a task does to the task"
    )
    streaming: Flag = design(True, "Whether the server can stream")
    resume: Annotated[str, choice("snapshot", "replay")] = design(
        "snapshot", "What SubscribeToTask starts with; replay is an extension of A2A"
    )
    keepalive: PeriodOrOff = design(None, "Gap between pings on a silent stream", "off", "15s")
    push_attempts: Annotated[int, count(1, 100)] = design(3, "Tries for each webhook, 5s apart", 3, 10)
    effect_key: Flag = design(False, "The system behind the effect does it once for each intent's business key")


class Dedup(Table):
    window: Duration = design(units.DAY, "How long a key is held, from its claim", "60s", "10min", "24h")
    claim: Annotated[str, choice("on-accept", "on-finish")] = design("on-accept", "When the key is stored")
    scope: Annotated[str, choice("caller", "context", "global")] = design("caller", "Whose keys are compared")
    in_flight: Annotated[str, choice("attach", "conflict")] = design(
        "attach", 'A repeat of active work joins it, or gets "still running"'
    )
    store: Annotated[str, choice("with-tasks", "memory")] = design(
        "with-tasks", "Keys are kept with the tasks, or by each replica and lost in a crash"
    )


class Monitor(Table):
    stall_after: DurationOrOff = world(
        None, "Alert when a WORKING task has had no event for this long; off means the p99 of the work"
    )


class Fault(Table):
    """A scripted fault: it strikes the nth time that an intent passes a step."""

    do: Annotated[str, choice(*MESSAGE_FAULTS, *SERVER_FAULTS)]
    at: Annotated[str, choice(*MESSAGE_STEPS, *SERVER_STEPS)]
    intent: Annotated[int, count(1, MOST_INTENTS)] = 1
    nth: Annotated[int, count(1, 1_000_000)] = 1
    by: Duration = 0.0

    @model_validator(mode="after")
    def _fits_its_step(self) -> Any:
        steps = MESSAGE_STEPS if self.do in MESSAGE_FAULTS else SERVER_STEPS
        if self.at not in steps:
            raise ValueError(f'"{self.do}" cannot happen at "{self.at}", only at {", ".join(steps)}')
        if self.by and self.do not in ("delay", "duplicate"):
            raise ValueError(f'by goes with "delay" and "duplicate", not with "{self.do}"')
        return self

    def __str__(self) -> str:
        lag = f" by {units.format_duration(self.by)}" if self.do == "delay" else ""
        if self.do == "duplicate" and self.by:
            lag = f", {units.format_duration(self.by)} later"
        return f"{self.do} at {self.at} #{self.nth} of intent {self.intent}{lag}"
