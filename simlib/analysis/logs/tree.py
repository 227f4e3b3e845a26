"""Turn traces into a tree of agents, each with its table of calls."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from statistics import fmean, median

import pandas as pd

from simlib.analysis.logs.calls import FEWEST_CALLS, MOST_UNREAD, TRAFFIC, WORK, AgentCalls, require_enough, some_of
from simlib.analysis.logs.choices import Choices
from simlib.analysis.logs.span_calls import UNNAMED, TracedCall, calls_in
from simlib.analysis.logs.spans import TraceSpan
from simlib.analysis.logs.statuses import IN_A_200, CallResult
from simlib.errors import LabError, option
from simlib.scenario.hops import MOST_AGENTS
from simlib.scenario.units import bare, quoted
from simlib.words import plural


def read(spans: Sequence[TraceSpan], format: str, choices: Choices) -> AgentCalls:
    if needless := sorted(choices.given.keys() - {"only"}):
        raise LabError(f"{option(needless[0])} is for tables, and this file has traces")
    warnings: list[str] = []
    firsts = _first_calls(calls_in(spans), choices, warnings)
    require_enough(len(_timed(firsts)), "call", f" among {plural(len(spans), 'span', zero='no')} from {format}")
    first = _tree(firsts)
    first.format = f"{format} traces"
    first.warnings += [(WORK, warning) for warning in warnings]
    if len(kinds := Counter(call.span.name for call in firsts if call.ran and not call.is_a2a)) > 1:
        finding = f"All spans that enter {quoted(firsts[0].agent)} are taken as calls: {_commonest(kinds)}."
        first.warn_of_several_kinds(finding, "span=NAME")
    # The sampling rate belongs to the trace, though often only its root span says it.
    rates = {span.id[0]: span.sampled for span in spans if span.sampled}
    weights = [1 / (call.span.sampled or rates.get(call.span.id[0], 1)) for call in firsts]
    # A resend is no new intent. It has the same messageId, or else the same trace as a call that never arrived.
    lost = {call.span.id[0] for call in firsts if not call.arrived}
    intents = pd.Series([c.span.message or (c.span.id[0] if c.span.id[0] in lost else c.span.id) for c in firsts])
    first.table["weight"] = weights * ~intents.duplicated()
    if math.isnan(mean := fmean(weights)):
        first.warnings.append((TRAFFIC, "The traffic is a guess, because the sampler limits the rate of traces."))
        first.table["start"] = math.nan
    first.start_origin += f", times {mean:,.4g} for the sampler" if mean > 1 else ", and more if traces are sampled"
    return first


def _first_calls(calls: Sequence[TracedCall], choices: Choices, warnings: list[str]) -> list[TracedCall]:
    if wanted := choices.only():
        if wanted[0] not in ("agent", "span"):
            raise LabError(f"for traces, {option('only')} takes agent=NAME or span=NAME")
        names = {call: call.agent if wanted[0] == "agent" else call.span.name for call in calls}
        if wanted[1] not in (present := Counter(names.values())):
            raise LabError(f"there is no {wanted[0]} {quoted(wanted[1])}; there are {_commonest(present)}")
        # A call that never arrived has no span of the agent's, so it goes by the name of the caller's span.
        sends = {call.client.name for call in calls if names[call] == wanted[1] and call.client}
        calls = [call for call in calls if names[call] == wanted[1] or (not call.arrived and call.span.name in sends)]
        inner = {below for call in calls for below in call.below}
        roots, orphans = [call for call in calls if call not in inner], []
    else:
        # Where a trace has lost its root, an agent below looks like a first one.
        orphans = [call for call in calls if not call.has_caller]
        called = Counter(call.agent for call in calls if call.has_caller)
        uncalled = Counter(call.agent for call in orphans)
        roots = [c for c in orphans if uncalled[c.agent] > called[c.agent] and c.agent != UNNAMED] or orphans
    agents = Counter(call.agent for call in roots).most_common()
    options = {f"agent={agent}": f"it has {plural(count, 'call')}" for agent, count in agents if count >= FEWEST_CALLS}
    if len(options) > 1:
        choices.ask("only", "Traces begin at several agents. Which is the first agent of the design?", options)
        choices.require_answers()
    firsts = [call for call in roots if call.agent == agents[0][0]]
    if apart := Counter(call.agent for call in orphans if call.agent not in (agents[0][0], UNNAMED)):
        warnings.append(
            f"The fit leaves out {plural(apart.total(), 'call')} to {_commonest(apart)}, with no caller in the traces. "
            "If spans were lost, that time counts as the caller's work."
        )
    return firsts


def _tree(firsts: list[TracedCall]) -> AgentCalls:
    """An agent with two callers stands under each of them, because a design is a tree."""
    top: list[AgentCalls] = []
    taken: set[str] = set()
    waiting = [(firsts, top)]
    for calls, siblings in waiting:  # Go level by level, so that the limit cuts off the deepest agents.
        plain = re.sub(r"[^\w-]+", "-", calls[0].agent).strip("-_")[:36] or "agent"
        name = next(each for each in (plain, *(f"{plain}-{n}" for n in range(2, 99))) if bare(each) not in taken)
        taken.add(bare(name))
        callees, warnings = _callees(name, [call for call in calls if call.ran], MOST_AGENTS - len(waiting))
        siblings.append(agent := _measure(name, calls, callees))
        agent.warnings += [(WORK, warning) for warning in warnings]
        waiting += [(below, agent.below) for below in callees.values()]
    return top[0]


def _callees(caller: str, calls: Sequence[TracedCall], room: int) -> tuple[dict[str, list[TracedCall]], list[str]]:
    """Return the calls to each agent below, in the order in which the agents are called, and warnings."""
    by_agent: defaultdict[str, list[TracedCall]] = defaultdict(list)
    delays: defaultdict[str, list[float]] = defaultdict(list)
    for call in calls:
        for below in call.below:
            by_agent[below.agent].append(below)
            delays[below.agent].append(below.wait[0] - call.span.start)
    ranked = sorted(by_agent, key=lambda agent: -len(by_agent[agent]))
    enough = [agent for agent in ranked if len(_timed(by_agent[agent])) >= FEWEST_CALLS]
    rare = [agent for agent in ranked if agent not in enough]
    kept = sorted(enough[:room], key=lambda agent: median(delays[agent]))
    left = {f"with fewer than {FEWEST_CALLS} calls": rare, f"past the limit of {MOST_AGENTS}": enough[room:]}
    warnings = [f"Agents {why} count as work of {quoted(caller)}: {some_of(left[why])}." for why in left if left[why]]
    good = [call for call in calls if call.result == CallResult.SUCCEEDED and not _failed_below(call, kept)]
    for agent in kept if good else ():
        each = fmean(sum(b.agent == agent and b.ran and not b.went_wrong for b in call.below) for call in good)
        if not 0.8 <= each <= 1.2:
            warnings.append(
                f"{quoted(caller)} calls {quoted(agent)} {each:.2g} times a task on average, but once in the design."
            )
    return {agent: by_agent[agent] for agent in kept}, warnings


def _measure(name: str, calls: Sequence[TracedCall], callees: Collection[str]) -> AgentCalls:
    table = pd.DataFrame(
        [_row(call, callees) for call in calls], columns=["start", "duration", "waited", "status", "result"]
    )
    ran = [call for call in calls if call.ran]
    origin = f"{'spans' if ran[0].span.kind != 'client' else 'client spans'} of {quoted(ran[0].agent)}"
    agent = AgentCalls(name, table, origin, origin, origin, mode=Counter(c.mode for c in ran).most_common()[0][0])
    if callees:
        agent.duration_origin += ", minus its waits for the agents that it calls"
    if agent.mode == "polling" and ran[0].span.task:
        agent.duration_origin += ", to within half the gap between polls"
    several = [waits for call in ran if len(waits := _waits(call, callees)) > 1]
    agent.at_once = 2 * sum(map(_overlap, several)) > len(several)
    # A span's own error flag is trusted only if it is in use, and does not just repeat an HTTP code.
    silent = [call for call in ran if not call.state and call.result == CallResult.SUCCEEDED]
    if len(silent) > MOST_UNREAD * len(ran):
        if silent[0].is_a2a or not any(call.status == "error" for call in ran):
            agent.hides_failures = f"The spans do not say how the task ended in {plural(len(silent), 'call')}"
        if any(call.span.code for call in silent):
            agent.hides_failures = IN_A_200
    if endless := len(ran) - len(_timed(ran)):
        missing = f"The end of {plural(endless, 'task')} of {quoted(name)} is not in the traces."
        agent.warnings.append((WORK, f"{missing} If they are the slow ones, the tail is longer than the fit."))
    return agent


def _row(call: TracedCall, callees: Collection[str]) -> tuple[float, float, float, str, str]:
    result, work, client = call.result, _own_work(call, callees), call.client or call.span
    if not call.ran and result in (CallResult.SUCCEEDED, CallResult.FAILED):
        result = CallResult.NOT_RUN
    # The model fails a task whose call fails, so that is not the task's own failure, and its work was cut short.
    if result == CallResult.FAILED and _failed_below(call, callees):
        result, work = CallResult.FAILED_BELOW, math.nan
    return call.span.start, work, client.end - client.start, call.status, result.value


def _timed(calls: Sequence[TracedCall]) -> list[TracedCall]:
    return [call for call in calls if call.ran and call.end >= call.span.start]


def _failed_below(call: TracedCall, callees: Collection[str]) -> bool:
    return any({below.agent: below.went_wrong for below in call.below if below.agent in callees}.values())


def _waits(call: TracedCall, callees: Collection[str]) -> list[list[tuple[float, float]]]:
    """Return the waits for each agent below. The backoff before a resend is a wait too."""
    waits = []
    for agent in callees:
        if made := [below for below in call.below if below.agent == agent]:
            backoffs = [(one.wait[1], again.wait[0]) for one, again in pairwise(made) if one.went_wrong or not one.ran]
            waits.append([below.wait for below in made] + backoffs)
    return waits


def _overlap(waits: Sequence[Sequence[tuple[float, float]]]) -> bool:
    """Tell whether the second agent is called before half of the call to the first is over."""
    (start, end), (following, _) = sorted(each[0] for each in waits)[:2]
    return following < (start + end) / 2


def _own_work(call: TracedCall, callees: Collection[str]) -> float:
    work, reached = call.end - call.span.start, call.span.start
    if not (call.ran and work >= 0):
        return math.nan
    for start, end in sorted(wait for waits in _waits(call, callees) for wait in waits):
        work -= max(0, min(call.end, end) - max(start, reached))
        reached = max(reached, end)
    return max(work, 0)


def _commonest(names: Counter[str]) -> str:
    return some_of(name for name, _ in names.most_common())
