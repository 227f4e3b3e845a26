"""These are the sections of a scenario. Each setting is declared here and nowhere else.

The docstring under a setting is shown to users: it gives the setting's plain label, a colon, and its help.
"""

from typing import Annotated

from simlib.scenario import preconditions as only_if
from simlib.scenario import units
from simlib.scenario.fields import (
    AgentNameOrOff,
    AgentNames,
    Duration,
    DurationOrOff,
    Flag,
    Period,
    PeriodOrOff,
    Probability,
    SettingsTable,
    Time,
    choice,
    count,
    duration,
    number,
    subset,
    table,
    tables,
)
from simlib.scenario.script import MOST_INTENTS
from simlib.scenario.traits import Trait, assumption, design_choice

_LOSS = "0.1%", "seldom measured: the report shows how much it matters"
_FAULT_RATE = Trait.RANDOM | Trait.FAULT | Trait.UNCERTAIN
_ERROR_RATE = Trait.RANDOM | Trait.AGENT_ERROR | Trait.UNCERTAIN
_COLLISION_RATE = Trait.RANDOM | Trait.COLLIDING | Trait.UNCERTAIN
_RECURRING = Trait.FAULT | Trait.SHARED | Trait.TIMING | Trait.UNCERTAIN
_TIMED = Trait.FAULT | Trait.SHARED | Trait.ONCE
_PERIODS = _TIMED | Trait.EXOGENOUS
_SCARCE = Trait.SHARED | Trait.CONTESTED


class WorkloadSettings(SettingsTable):
    intents: Annotated[int, count(1, MOST_INTENTS)] = assumption(1000)
    """Sample size: how many intents (things that a user wants done once) to simulate."""
    interval: Annotated[float, duration(longest=30 * units.DAY)] = assumption(
        1.0, Trait.TIMING, example=("432ms", "the time between intents: 86400s / per_day")
    )
    """Arrival interval: the mean time between two intents."""
    arrivals: Annotated[str, choice("fixed", "poisson")] = assumption("fixed", Trait.RANDOM, only_if.SEVERAL_INTENTS)
    """Arrival pattern: whether intents arrive at even or at random intervals."""
    clients: Annotated[int, count(1, MOST_INTENTS)] = assumption(1)
    """Callers: how many callers there are; they take turns to send intents."""
    per_context: Annotated[int, count(1, MOST_INTENTS)] = assumption(1, Trait.COLLIDING)
    """Intents per context: how many consecutive intents of a caller share a contextId."""
    repeat_rate: Probability = assumption(0.0, _COLLISION_RATE)
    """Deliberate repeats: the chance that a caller deliberately asks for the same thing as in its previous intent."""
    per_day: Annotated[int | None, count(1, 10**12).or_off()] = assumption(
        None, Trait.UNSIMULATED, example=(200_000, "your traffic, in intents a day")
    )
    """Daily traffic: your real traffic in intents a day, which turns rates into daily counts."""


class TimeRange(SettingsTable):
    at: Duration
    lasts: Duration


class TimedCrash(SettingsTable):
    at: Duration
    replica: Annotated[int, count(1, 100)] = 1


class TimedDeploy(SettingsTable):
    at: Duration


class NetworkSettings(SettingsTable):
    latency: Time = assumption(0.05, Trait.SPREAD | Trait.UNCERTAIN)
    """Network latency: the one-way delay of each message."""
    request_loss: Probability = assumption(0.0, Trait.SLIDER, _FAULT_RATE | Trait.INEVITABLE, example=_LOSS)
    """Requests lost: the chance that a request is lost; a webhook POST is a request."""
    reply_loss: Probability = assumption(0.0, Trait.SLIDER, _FAULT_RATE | Trait.INEVITABLE, example=_LOSS)
    """Replies lost: the chance that a reply is lost."""
    burst: PeriodOrOff = assumption(None, _RECURRING | Trait.EXOGENOUS, only_if.LOSSES)
    """Loss bursts: the mean duration of a burst; the loss rates stay the same, but losses come together."""
    duplication: Probability = assumption(0.0, _FAULT_RATE | Trait.INEVITABLE)
    """Requests duplicated: the chance that a request arrives twice."""
    stream_cut: Probability = assumption(0.0, _FAULT_RATE, only_if.STREAMS)
    """Streams cut: the chance that a stream's connection breaks, at each event."""
    outages: Annotated[tuple[TimeRange, ...], tables("outages", TimeRange)] = assumption((), _PERIODS)
    """Network outages: periods in which every message is lost, as [{ at = "10s", lasts = "30s" }]."""


class ProxySettings(SettingsTable):
    retries: Annotated[int, count(0, 100)] = assumption(0, only_if.RETRY_BEFORE_IDLE, only_if.RETRY_BEFORE_TIMEOUT)
    """Proxy retries: how many times the proxy retries an unanswered SendMessage."""
    retry_after: Duration = assumption(2.0, only_if.PROXY_RETRIES, only_if.NO_TRY_TIMEOUT)
    """Proxy retry delay: how long the proxy waits before each retry."""
    idle_timeout: PeriodOrOff = assumption(None, Trait.UNCERTAIN, only_if.IDLE_ENDS_FIRST)
    """Proxy idle timeout: how long a call or a stream may be silent before the proxy cuts it."""
    try_timeout: PeriodOrOff = assumption(None, Trait.UNCERTAIN, only_if.TRY_ENDS_FIRST)
    """Proxy per-try timeout: after this long the proxy abandons a SendMessage and retries at once."""
    retries_refusals: Flag = assumption(False, only_if.PROXY_RETRIES, speaks_of="refuse")
    """Proxy retries refusals: whether the proxy retries a 429 or 503 at once, and hides it from the client."""


class RetryBudget(SettingsTable):
    ratio: Annotated[float, number(0, 1000)]
    size: Annotated[float, number(0, 1_000_000)]


class CircuitBreaker(SettingsTable):
    failures: Annotated[int, count(1, 1_000_000)]
    open_for: Period


class ClientSettings(SettingsTable):
    mode: Annotated[str, choice("blocking", "polling", "streaming", "push")] = design_choice(
        "blocking", example=("blocking", "or polling, streaming, push")
    )
    """Client mode: how the client learns the result."""
    timeout: Period = design_choice(
        5.0,
        Trait.SLIDER,
        example=("30s", "how long the client waits for a reply"),
        tries=("5s", "30s", "2min", "10min"),
    )
    """Client timeout: how long the client waits for any reply."""
    attempts: Annotated[int, count(1, 100)] = design_choice(
        3, tries=(1, 3, 6), example=(3, "how many sends, including the first")
    )
    """Attempts: how many times the client may send a request, including the first."""
    deadline: PeriodOrOff = design_choice(None, tries=("off",))
    """Client deadline: the total time limit for an intent, over all attempts, waits and reads."""
    retry_on: Annotated[tuple[str, ...], subset("timeout", "refusal")] = design_choice(
        ("timeout", "refusal"), tries=(("timeout", "refusal"),), speaks_of="refuse"
    )
    """Retried failures: whether a resend may follow a "timeout", a "refusal", both or neither."""
    backoff: Duration = design_choice(1.0, tries=("1s", "10s"))
    """First backoff: how long the client waits before its first retry."""
    backoff_factor: Annotated[float, number(1, 100)] = design_choice(2.0, tries=(1, 2, 4))
    """Backoff multiplier: each backoff wait is this many times the previous one."""
    backoff_cap: Duration = design_choice(30.0, tries=("5s", "30s", "2min"))
    """Backoff cap: the longest backoff wait."""
    jitter: Annotated[str, choice("none", "full", "equal", "decorrelated")] = design_choice("none", Trait.SPREAD)
    """Jitter: how the backoff waits are randomized."""
    jitter_at: Annotated[float | None, number(0, 1).or_off()] = assumption(None, only_if.JITTER)
    """Fixed jitter: the point in its range that every jittered wait takes, from 0 (shortest) to 1 (longest)."""
    retry_budget: Annotated[RetryBudget | None, table("budget", RetryBudget).or_off()] = design_choice(
        None, _SCARCE, tries=("off", {"ratio": 0.1, "size": 5})
    )
    """Retry budget: with { ratio = 0.1, size = 5 }, each intent earns 0.1 resends, and up to 5 can be saved."""
    breaker: Annotated[CircuitBreaker | None, table("breaker", CircuitBreaker).or_off()] = design_choice(
        None, _SCARCE, tries=("off",), speaks_of="refuse"
    )
    """Circuit breaker: when each caller stops sending, and for how long, as { failures = 5, open_for = "30s" }."""
    obeys_retry_after: Flag = design_choice(True, only_if.NAMED_WAIT, speaks_of="refuse")
    """Obeys Retry-After: whether the client waits at least as long as a refusal's Retry-After asks."""
    message_id: Annotated[str, choice("per-intent", "per-attempt", "counter")] = design_choice("per-intent")
    """MessageId policy: when the client makes a new messageId; with counter, each caller numbers its intents from 1."""
    id_reuse_rate: Probability = assumption(0.0, _COLLISION_RATE | Trait.USER_ONLY)
    """MessageIds reused: the chance that an intent wrongly carries its caller's previous messageId."""
    reissue_rate: Probability = assumption(0.0, _FAULT_RATE, speaks_of="reissue")
    """Resends reworded: the chance that a resend has a new messageId and payload, as from a language model."""
    payload: Annotated[str, choice("stable", "timestamped")] = design_choice("stable")
    """Payload on resend: whether the payload is the same on each attempt, or differs by a timestamp."""
    context: Annotated[str, choice("client", "server")] = design_choice("client")
    """Context owner: which side chooses the contextId."""
    poll: Period = design_choice(1.0, only_if.FOLLOWING, tries=("1s", "5s"))
    """Polling interval: the time between two polls (GetTask calls)."""
    poll_factor: Annotated[float, number(1, 100)] = design_choice(1.0, only_if.FOLLOWING, tries=(1, 2))
    """Polling multiplier: each polling interval is this many times the previous one, up to backoff_cap."""
    reads: Annotated[int, count(1, 1000)] = design_choice(5, only_if.FOLLOWING, tries=(5, 10))
    """Read attempts: how many reads, subscribes or cancels in a row may go unanswered before the client gives up."""
    failed_read: Annotated[str, choice("retry", "resend")] = design_choice("retry", only_if.READS_FIRST)
    """After a failed read: whether a client whose ListTasks gets no answer reads again, or resends."""
    confirm_absent: Annotated[int, count(1, 1000)] = design_choice(1, only_if.FOLLOWING, tries=(1, 3, 10))
    """Reads before a resend: how many reads in a row must find no task before the client resends."""
    on_conflict: Annotated[str, choice("retry", "fail")] = design_choice("retry", only_if.KEYS, only_if.CONFLICTS)
    """After a conflict: what the client does when the server answers "still running"."""
    on_cut: Annotated[str, choice("recover", "resend", "assume-failed", "assume-done")] = design_choice(
        "recover", only_if.STREAMS
    )
    """After a cut stream: what the client does when a stream is cut."""
    on_failed: Annotated[str, choice("stop", "new-task", "resend")] = design_choice(
        "stop", speaks_of={"resend": "fail"}
    )
    """After a failed task: what the client does when its task is FAILED."""
    stall_cap: Duration = design_choice(300.0, only_if.FOLLOWING, tries=("60s", "5min", "30min"))
    """Client's stall cap: how long the client waits for a task to end, once it knows the task's id."""
    on_stall: Annotated[str, choice("give-up", "cancel", "new-task", "cancel-then-new-task")] = design_choice(
        "give-up", only_if.FOLLOWING
    )
    """After a stall: what the client does when the task is still active at the client's stall cap."""
    answer_after: Time = assumption(0.0, Trait.SPREAD | Trait.UNCERTAIN, only_if.QUESTIONS)
    """Time to answer: how long a person takes to answer INPUT_REQUIRED."""
    event_dedup: Flag = design_choice(True, only_if.EVENTS)
    """Event dedup: whether the client skips stream and webhook events that it has already received."""
    crash_rate: Probability = assumption(0.0, _FAULT_RATE | Trait.USER_ONLY, speaks_of="restart")
    """Client crashes: the chance that the client restarts at each of its steps, at most once for an intent."""
    downtime: Duration = assumption(2.0, Trait.USER_ONLY, speaks_of="restart")
    """Client downtime: how long a restart of the client takes."""
    remembers: Annotated[str, choice("task-id", "message-id", "nothing")] = design_choice(
        "task-id", Trait.USER_ONLY, speaks_of="restart"
    )
    """Client's saved state: what the client still knows after it restarts."""


class ServerSettings(SettingsTable):
    work: Time = assumption(
        1.0, Trait.SPREAD | Trait.UNCERTAIN, example=({"p50": "8s", "p99": "90s"}, "how long a task takes")
    )
    """Task duration: how long one execution takes."""
    slow: Annotated[str, choice("by-chance", "by-request")] = assumption("by-chance", only_if.UNEVEN_WORK)
    """Cause of slow tasks: whether each execution gets a new random duration, or a slow request is slow every time."""
    effect_at: Probability = assumption(0.5)
    """Time of the effect: how far through the work the effect (the real-world action, such as a charge) happens."""
    chunks: Annotated[int, count(1, 1000)] = assumption(1)
    """Artifact chunks: how many chunks the task's artifact is sent in."""
    calls: AgentNames = assumption(())
    """Agents called: the agents that an execution calls, in place of an effect of its own."""
    call_order: Annotated[str, choice("in-turn", "at-once")] = design_choice("in-turn", only_if.SEVERAL_CALLS)
    """Call order: whether the agent makes its calls one by one, stopping at the first failure, or all at once."""
    checkpoints: Flag = design_choice(False, only_if.CALLS)
    """Checkpoints: whether each successful call is stored with the task, so that later executions skip it."""
    undo_work: Time = assumption(1.0, Trait.SPREAD, only_if.UNDOS)
    """Undo duration: how long it takes to undo a call."""
    reversal: Annotated[str, choice("if-done", "blind", "tombstone")] = design_choice(
        "if-done", only_if.UNDOS, tries=("if-done", "tombstone")
    )
    """Undo rule: whether an undo acts only if the effect happened, or always; a tombstone also blocks a late effect."""
    reject_rate: Probability = assumption(0.0, _ERROR_RATE, speaks_of="reject")
    """Tasks rejected: the chance that a task is REJECTED at once."""
    failure_rate: Probability = assumption(0.0, _ERROR_RATE | Trait.INEVITABLE, speaks_of="fail")
    """Tasks that fail early: the chance that an execution fails just before the effect."""
    late_failure_rate: Probability = assumption(0.0, _ERROR_RATE, speaks_of="fail")
    """Tasks that fail late: the chance that an execution fails just after the effect."""
    hang_rate: Probability = assumption(0.0, Trait.SLIDER, _FAULT_RATE | Trait.INEVITABLE)
    """Tasks that hang: the chance that an execution hangs for ever just before the effect."""
    input_rate: Probability = assumption(0.0, Trait.RANDOM | Trait.UNCERTAIN)
    """Tasks that ask: the chance that an execution asks for input just before the effect."""
    ask_before: AgentNameOrOff = design_choice(None, only_if.QUESTIONS, only_if.CALLS, tries=("off",))
    """Approval point: the call before which the agent asks its question; off means the first call."""
    on_answer: Annotated[str, choice("continue", "rerun")] = design_choice("continue", only_if.QUESTIONS)
    """After an answer: whether an answer continues the execution, or starts a new one from the beginning."""
    workers: Annotated[int | None, count(1, 100_000).or_off()] = assumption(None, _SCARCE)
    """Workers: how many executions a replica can run at once."""
    queue: Annotated[int | None, count(0, 1_000_000).or_off()] = design_choice(
        None, tries=("off", 0, 10), speaks_of="refuse"
    )
    """Queue limit: how many requests may wait for a worker before the server refuses more."""
    busy: Annotated[tuple[TimeRange, ...], tables("periods", TimeRange)] = assumption((), _PERIODS, speaks_of="refuse")
    """Busy periods: periods in which the server refuses new requests, as [{ at = "10s", lasts = "30s" }]."""
    retry_after: DurationOrOff = design_choice(None, tries=("off", "10s"), speaks_of="refuse")
    """Retry-After: the wait that each refusal (429 or 503) asks for."""
    read_lag: Duration = assumption(0.0, Trait.UNCERTAIN)
    """Replication lag: how far the reads of the task store lag behind its writes."""
    list_tasks: Flag = assumption(True)
    """Task listing: whether the server has ListTasks, which A2A 0.3 lacks."""
    replicas: Annotated[int, count(1, 100)] = assumption(
        1, Trait.SHARED, example=(3, "copies of the server, behind a round-robin balancer")
    )
    """Replicas: how many replicas the server has; requests go to them in turn."""
    store: Annotated[str, choice("durable", "memory")] = design_choice("durable")
    """Task store: whether tasks are in a shared database, or in each replica's memory and lost in a crash."""
    restart_every: PeriodOrOff = assumption(None, _RECURRING | Trait.RANDOM | Trait.INEVITABLE)
    """Crash interval: the mean time between two crashes of a replica."""
    downtime: Duration = assumption(2.0)
    """Server downtime: how long a replica is down after a crash or a deploy."""
    deploy_every: PeriodOrOff = assumption(
        None, _RECURRING | Trait.INEVITABLE, example=("6h", 'the time between rolling deploys, or "off"')
    )
    """Deploy interval: the time between rolling deploys."""
    crashes: Annotated[tuple[TimedCrash, ...], tables("crashes", TimedCrash)] = assumption((), _TIMED)
    """Scripted crashes: crashes at given times, as [{ at = "10s", replica = 1 }]."""
    deploys: Annotated[tuple[TimedDeploy, ...], tables("deploys", TimedDeploy)] = assumption((), _TIMED)
    """Scripted deploys: rolling deploys that begin at given times, as [{ at = "10s" }]."""
    drain: Duration = design_choice(30.0, only_if.DEPLOYS, tries=("30s", "2min", "10min"))
    """Grace period: how long a replica keeps working after a deploy takes it out of rotation."""
    on_restart: Annotated[str, choice("fail", "resume", "ignore")] = design_choice("fail", tries=("fail", "resume"))
    """After a restart: what a replica does with its active tasks after it restarts."""
    stall_cap: DurationOrOff = design_choice(None, tries=("off", "60s", "4min", "20min"))
    """Server's stall cap: how long a task may stay active before the server marks it FAILED."""
    lease: PeriodOrOff = design_choice(None, tries=("off", "60s", "10min"), speaks_of="pause")
    """Visibility timeout: how long an execution may go without renewing its lease before its task is redelivered."""
    renew: PeriodOrOff = design_choice(None, only_if.LEASES, tries=("off", "1s", "10s"))
    """Heartbeat interval: the time between two renewals of a lease."""
    deliveries: Annotated[int, count(1, 100)] = design_choice(3, only_if.LEASES, tries=(1, 3))
    """Delivery limit: how many times a task may be delivered under a lease, including the first."""
    fencing: Flag = design_choice(True)
    """Fencing: whether an execution is stopped when its task is canceled or failed, or its lease expires."""
    on_disconnect: Annotated[str, choice("continue", "abort", "orphan")] = design_choice(
        "continue", tries=("continue", "abort")
    )
    """After a disconnect: what happens to a task whose caller leaves; orphan stops the work but leaves it active."""
    streaming: Flag = design_choice(True, only_if.RECOVERY)
    """Streaming: whether the server can stream."""
    resume: Annotated[str, choice("snapshot", "replay")] = design_choice("snapshot", only_if.STREAMS)
    """Stream resumption: what SubscribeToTask starts with; replay is an extension of A2A."""
    keepalive: PeriodOrOff = design_choice(None, only_if.STREAMS, tries=("off", "15s"))
    """Keepalive interval: the time between keepalive pings on a silent stream."""
    push_attempts: Annotated[int, count(1, 100)] = design_choice(3, only_if.WEBHOOKS, tries=(3, 10))
    """Webhook attempts: how many times the server tries each webhook, 5s apart."""
    effect_key: Flag = design_choice(False)
    """Downstream idempotency key: whether the effect has one, so that a second execution cannot repeat the effect."""


class DedupSettings(SettingsTable):
    window: Duration = design_choice(
        units.DAY,
        Trait.SLIDER,
        only_if.KEYS,
        example=("24h", "how long the server keeps an idempotency key"),
        tries=("60s", "10min", "24h"),
    )
    """Idempotency window: how long the server keeps an idempotency key after storing it."""
    claim: Annotated[str, choice("on-accept", "on-finish")] = design_choice("on-accept", only_if.KEYS)
    """Time of key storage: when the server stores the idempotency key."""
    scope: Annotated[str, choice("caller", "context", "global")] = design_choice("caller", only_if.KEYS)
    """Key scope: whether an idempotency key must be unique for one caller, in one context, or everywhere."""
    in_flight: Annotated[str, choice("attach", "conflict")] = design_choice("attach", only_if.KEYS)
    """Repeat while running: whether a repeat of a running task joins it, or gets the error "still running"."""
    ended: Annotated[str, choice("replay", "conflict")] = design_choice("replay", only_if.KEYS, tries=("replay",))
    """Repeat after the end: whether a repeat of a finished task gets that task's result, or a 409."""
    store: Annotated[str, choice("with-tasks", "memory")] = design_choice("with-tasks", only_if.KEYS)
    """Key store: whether idempotency keys are kept with the tasks, or in each replica's memory and lost in a crash."""
    on_failure: Annotated[str, choice("keep", "release")] = design_choice("keep", only_if.KEYS, speaks_of="fail")
    """Key after a failure: what happens to an idempotency key if its task does not complete."""
    lock: DurationOrOff = design_choice(None, only_if.KEYS, tries=("off",))
    """Lock duration: how long an idempotency key lasts while its task runs; after the task, the window applies."""
    claim_delay: Duration = design_choice(0.0, only_if.KEYS, only_if.EARLY_CLAIM, tries=(0,))
    """Check-then-write race: how long after the lookup an idempotency key is written."""
    outage_rate: Probability = assumption(0.0, _FAULT_RATE, only_if.KEYS, speaks_of="outage")
    """Key store outages: the chance that the idempotency key store is down when a request arrives."""
    when_down: Annotated[str, choice("refuse", "proceed")] = design_choice("refuse", only_if.KEYS, speaks_of="outage")
    """During an outage: whether the server refuses a request or goes ahead while the idempotency key store is down."""
    forget_rate: Probability = assumption(0.0, _FAULT_RATE, only_if.KEYS, speaks_of="forget")
    """Keys lost: the chance that the store loses an idempotency key just before it is looked up."""


class MonitorSettings(SettingsTable):
    stall_after: DurationOrOff = assumption(None, Trait.UNSIMULATED)
    """Stall alert: how long a WORKING task may be silent before an alert; off means the p99 task duration."""
