"""These sentences say what a sample can and cannot show."""

import math

import numpy as np

from simlib.analysis.interaction import contested_resource
from simlib.analysis.sampling.intervals import student
from simlib.analysis.sampling.plan import FEWEST_RESTARTS, Scheme, intents_to_see_restarts, one_offs, warm_up_intents
from simlib.analysis.sampling.restarts import restarts_of
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.worst_case import one_calm_intent, only, worst_case_trace
from simlib.model import MOST_STEPS
from simlib.model.engine.causes import CrashCause
from simlib.model.engine.trace import EventKind, Note
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Scenario, settings_with
from simlib.scenario.script import MOST_INTENTS
from simlib.scenario.traits import Trait
from simlib.scenario.units import DAY, format_duration
from simlib.words import plural

_METHODS = {
    Scheme.THINNED: " It uses importance sampling: rare faults are drawn more often, and weighted to correct for that.",
    Scheme.STRETCHES: (
        " Each run is a short period of the full traffic. Periods near a restart are drawn more often, and "
        "weighted to correct for that."
    ),
    Scheme.CONTENDED: " Each run has the full traffic, with a warm-up and a cool-down that are not counted.",
}


def why_unknown(sample: Sample) -> str | None:
    """Say why the sample's rates are not those of the long run, if they are not."""
    scenario = sample.scenario
    if sample.plan.scheme is Scheme.EPISODE:
        return None
    for (hop, cause), seen in sample.restarts.items():
        if seen < FEWEST_RESTARTS:
            return _too_few_restarts(sample, hop, cause, seen)
    restarting = {hop for hop, _ in sample.restarts}
    for hop, settings in scenario.hops.items():
        server = settings.server
        if server.workers and server.hang_rate and hop not in restarting and not _stops_hung_work(scenario, hop):
            fix = f"{prefix_of(hop)}server.stall_cap"
            return f"Each hung task keeps a worker for ever, so in the long run none is left. Set {fix}."
    if sample.plan.scheme is Scheme.CONTENDED and _keeps_worsening(sample):
        return "The system has no steady state: it gets worse as a run goes on, so the rates depend on when you look."
    return None


def how_sampled(sample: Sample) -> str:
    """Finish the sentence "The sample has …"."""
    if sample.plan.scheme is Scheme.EPISODE and sample.runs == 1:
        return "one run. Nothing is random, so the counts are exact."
    design, scheme, how = sample.scenario, sample.plan.scheme, f"{sample.intents:,} independent intents"
    if sample.is_correlated or scheme is Scheme.EPISODE:
        how = f"{sample.intents:,} intents in {sample.runs} independent runs"
    how += (
        f", with {plural(sample.restarts.total(), 'server restart')} from deploys or crashes."
        if sample.restarts
        else "."
    )
    if scheme is not Scheme.THINNED or np.ptp(sample.batches[0].weights):
        how += _METHODS.get(scheme, "")
    crashes = any(each.cause is CrashCause.RANDOM and each.server.replicas > 1 for each in restarts_of(design))
    if scheme is Scheme.THINNED and crashes and design.workload.arrivals == "fixed":
        how += (
            ' A retry reaches a random replica, as under real traffic, or in `run` with workload.arrivals = "poisson".'
        )
    return how


def warnings_for(sample: Sample) -> list[str]:
    scenario, plan, workload, found = sample.scenario, sample.plan, sample.scenario.workload, []
    if names := one_offs(scenario):
        found.append(
            f"The entries of {' and '.join(names)} happen once, so figures are for one run as the file has it, "
            "not for a day. Remove them to get rates."
        )
    if plan.margin and workload.per_day and not 0.9 < workload.per_day * workload.interval / DAY < 1.1:
        load = float(f"{DAY / workload.interval:.3g}")
        found.append(
            f"Intents compete for {contested_resource(scenario)}, and the simulated load is workload.interval's "
            f"{load:,.12g} a day, not workload.per_day's {workload.per_day:,}. For that load, set "
            f'workload.interval = "{format_duration(float(f"{DAY / workload.per_day:.3g}"))}".'
        )
    if plan.scheme is Scheme.CONTENDED and warm_up_intents(scenario) > plan.margin:
        found.append(
            f"Runs are short for this system, which takes about {warm_up_intents(scenario):,} intents to warm up, "
            "so bad outcomes may be understated. Simulate more intents."
        )
    return found


def _too_few_restarts(sample: Sample, hop: str, cause: CrashCause | None, seen: int) -> str:
    which = (f"of {hop} " if hop else "") + ("by deploys" if cause is CrashCause.DEPLOY else "by crashes")
    problem = f"The sample has {plural(seen, 'restart')} {which}, and a rate needs at least {FEWEST_RESTARTS}."
    if sample.plan.scheme is Scheme.STRETCHES:
        return f"{problem} Simulate more intents."
    if sample.plan.scheme is Scheme.THINNED:
        return f"{problem} Other restarts are too frequent to simulate for that long."
    needed = intents_to_see_restarts(sample.scenario)
    more = f"Ask for {needed:,} intents, or look" if needed <= MOST_INTENTS else "Look"
    why = f"The full traffic must be simulated, because intents compete for {contested_resource(sample.scenario)}."
    return f"{problem} {why} {more} at restarts in a copy of the design in which they do not."


def _stops_hung_work(scenario: Scenario, hop: str) -> bool:
    hang = {(hop, "before_effect"): only(1, "hang")}
    trace = worst_case_trace(one_calm_intent(scenario, server={"work": 0}), hang, MOST_STEPS)
    notes = (record for record in trace.records if isinstance(record, Note) and record.hop == hop)
    return any(note.kind is EventKind.KILLED and note.execution == 1 for note in notes)


def _keeps_worsening(sample: Sample) -> bool:
    """Only a queue or a budget remembers for long. Deploys come at set times, which would pass for a trend."""
    has_deploys = any(cause is CrashCause.DEPLOY and seen for (_, cause), seen in sample.restarts.items())
    if has_deploys or sample.intents < 2 * sample.runs or not settings_with(sample.scenario, Trait.CONTESTED):
        return False
    for values in (sample.values("bad"), sample.records["time_to_belief"]):
        early, late = (half.mean(axis=1) for half in np.array_split(values.reshape(sample.runs, -1), 2, axis=1))
        error = student(sample.runs - 1) * (late - early).std(ddof=1) / math.sqrt(sample.runs)
        if (late - early).mean() > max(2 * error, 0.2 * early.mean()):
            return True
    return False
