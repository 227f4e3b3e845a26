"""What a sample can and cannot say, in sentences."""

import numpy as np

from simlib.analysis.bounds import half_width
from simlib.analysis.plan import FEWEST_RESTARTS, Method, fewest_intents, one_off, rivalry, warm_up_intents
from simlib.analysis.sampling import Sample
from simlib.scenario.sections import MOST_INTENTS
from simlib.scenario.units import DAY, format_duration

_CAUSES = {"deploy": "by deploys", "crash": "by crashes"}


def why_unknown(sample: Sample) -> str | None:
    """Why the sample's rates are not those of the long run, if they are not."""
    scenario, plan = sample.scenario, sample.plan
    server = scenario.server
    if plan.method is Method.EPISODE:
        return None
    for cause, seen in sample.restarts.items():
        if seen < FEWEST_RESTARTS:
            return _too_few_restarts(sample, cause, seen)
    frees_workers = server.stall_cap is not None or "cancel" in scenario.client.on_stall
    if server.workers and server.hang_rate and not sample.restarts and not (frees_workers and server.fencing):
        return "Each hung task keeps a worker for ever, so in the long run none is left. Set server.stall_cap."
    if plan.method is Method.CONTENDED and _keeps_worsening(sample):
        return "The system does not settle: it is worse late in a run than early, so rates depend on when you look."
    return None


def how_sampled(sample: Sample) -> str:
    plan, total = sample.plan, f"{sample.weights.size:,} intents"
    if plan.method is Method.INDEPENDENT:
        return f"{total}, which are independent of each other."
    if plan.method is Method.EPISODE and plan.runs == 1:
        return "one run. Nothing is left to chance, so the counts are exact."
    how = f"{total} in {plan.runs} independent runs, as intents share their fate."
    if sample.restarts and plan.method is Method.THINNED:
        return (
            f"{how} They span {_about(plan.span * plan.runs)}: the traffic is thinned, least around restarts, and "
            "weighted to make up for it."
        )
    if plan.method is Method.CONTENDED:
        return (
            f"{how} The traffic is not thinned, and {plan.margin:,} more intents before and after a run go uncounted."
        )
    return how


def warnings_for(sample: Sample) -> list[str]:
    scenario, plan, found = sample.scenario, sample.plan, []
    workload = scenario.workload
    if key := one_off(scenario):
        found.append(
            f"The entries of {key} happen once, so figures are for one run as the file has it, not for a day. "
            "Remove them to get rates."
        )
    if plan.method is not Method.CONTENDED or not (contested := rivalry(scenario)):
        return found
    if workload.per_day and not 0.9 < workload.per_day * workload.interval / DAY < 1.1:
        load = float(f"{DAY / workload.interval:.3g}")
        found.append(
            f"Intents compete for {contested}, and the simulated load is workload.interval's "
            f"{load:,.12g} a day, not workload.per_day's {workload.per_day:,}. For that load, set "
            f'workload.interval = "{format_duration(float(f"{DAY / workload.per_day:.3g}"))}".'
        )
    if warm_up_intents(scenario) > plan.margin:
        found.append(
            f"Runs are short for this system, which takes about {warm_up_intents(scenario):,} intents to get into "
            "full swing, so trouble may be understated. Simulate more intents."
        )
    return found


def _too_few_restarts(sample: Sample, cause: str, seen: int) -> str:
    problem = f"Restarts {_CAUSES[cause]} seen: {seen}, where a rate needs at least {FEWEST_RESTARTS}."
    if sample.plan.method is not Method.CONTENDED:
        return f"{problem} The other kind of restart is too frequent to simulate for that long."
    # Crashes come at random, so they need some to spare.
    needed = fewest_intents(sample.scenario) * (2 if cause == "crash" else 1)
    more = f"Ask for {needed:,} intents, or look" if needed <= MOST_INTENTS else "Look"
    return (
        f"{problem} The traffic cannot be thinned, as intents compete for {rivalry(sample.scenario) or 'keys'}. "
        f"{more} at restarts in a copy of the design in which they do not."
    )


def _keeps_worsening(sample: Sample) -> bool:
    """Only a queue or a budget remembers for long. Restarts come at set times, which would pass for a trend."""
    scenario = sample.scenario
    if sample.restarts.get("deploy") or sample.plan.intents < 2:
        return False
    if not (scenario.server.workers or scenario.client.retry_budget):
        return False
    for name in ("bad", "time_to_belief"):
        early, late = (half.mean(axis=1) for half in np.array_split(sample.column(name), 2, axis=1))
        if (late - early).mean() > max(2 * half_width(late - early), 0.2 * early.mean()):
            return True
    return False


def _about(seconds: float) -> str:
    units = (("days", DAY), ("hours", 3600), ("minutes", 60))
    name, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("seconds", 1))
    return f"{seconds / size:,.0f} {name}"
