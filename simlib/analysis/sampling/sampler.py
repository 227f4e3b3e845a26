"""The sampler simulates a design in short, independent runs until its figures are precise enough.

Most intents meet no trouble and teach nothing. So, unless they compete with each other, each intent draws its faults
and durations from a proposal distribution that makes trouble common, and many begin just before a restart. Its weight
is the true likelihood of its draws over their likelihood under the whole mixture of proposals. The true distribution
is always part of that mixture, so every weight is bounded, and weighted means tend to the true rates.

The first 1,000 intents, the pilot, use a fixed mixture. After 1,000 and 4,000 the mixture is tuned to the intents so
far, unless plain sampling has proved as quick and taken over. Each run's mixture is fixed before the run begins, and so
is how much the run counts, so tuning adds no bias.

A run depends only on the design, the seed and the runs before it. The same design, seed and size therefore give the
same figures, whatever else is sampled beside them, and a sample can be extended later. Two designs with one seed get
common random numbers, so their difference is taken intent by intent, each with its own weights.

The size doubles until the sample is precise enough or reaches its cap. The rule looks at the widths of intervals,
and only a few times, so stopping early costs little coverage; the tests measure that.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace

from simlib.analysis.parallel import map_in_steps, one_core
from simlib.analysis.progress import Job, Progress, reporting
from simlib.analysis.sampling.batch import BatchSpec, run_batch
from simlib.analysis.sampling.intervals import estimate_of, tolerance
from simlib.analysis.sampling.plan import PILOT, Plan, Scheme, one_offs, plan_for, run_sizes
from simlib.analysis.sampling.proposals import Mixture, pilot_mixture
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.sampling.tuning import tuned_mixture
from simlib.errors import parsed
from simlib.scenario.measures import bad_measures_of
from simlib.scenario.schema import Scenario
from simlib.scenario.script import MOST_INTENTS
from simlib.scenario.units import parse_count

FEWEST_INTENTS, TRIAL = 100, 300
_TUNED_AT = (PILOT, 4 * PILOT)
_SHARE_OF_ALL_BAD = 0.005
_CAP_IN_INTENTS, _CAP_IN_STEPS, _LEAST_CAP = 32_000, 350_000, 2 * PILOT
_GROWTH_FOR_RESTARTS = 3  # A sample may pass its cap by this factor in order to meet enough restarts.


def parse_intents(intents: object) -> int | None:
    return None if intents is None else parsed("intents", parse_count, intents, FEWEST_INTENTS, MOST_INTENTS)


def is_precise(sample: Sample) -> bool:
    """Say whether each bad outcome is known to within its `tolerance`, or to within 0.5% of them all."""
    design, least = sample.scenario, _SHARE_OF_ALL_BAD * sample.mean("bad")
    estimates = (estimate_of(sample, measure) for measure in bad_measures_of(design))
    return all(each.high - each.value <= max(tolerance(design, each.value), least) for each in estimates)


def sampling(
    designs: Sequence[Scenario | Sample],
    intents: int | None = None,
    *,
    enough: Callable[[Sample], bool] = is_precise,
    effort: float = 1.0,
    like: Sample | None = None,
    is_watched: bool = False,
) -> Job[list[Sample]]:
    """Sample each design, or extend each sample. A step is at most one run, and the last step has the final samples.

    With `intents`, that is the size. Otherwise each sample grows until it is `enough`, within a cap that `effort`
    multiplies. With `like`, all runs use that sample's last mixture: the designs are then paired more closely, but
    their figures are not the ones that they have alone. With `is_watched`, first figures come early even where that
    takes extra work.
    """
    as_written = any(one_offs(each.scenario if isinstance(each, Sample) else each) for each in designs)
    samples = [_starting_point(each, intents, as_written) for each in designs]
    while any(sizes := [_next_size(each, intents, effort, enough, is_watched) for each in samples]):
        best, done = samples.copy if all(each.size for each in samples) else None, sum(each.size for each in samples)
        total = max(sum(intents or _cap(each, effort) for each in samples), done + sum(sizes))
        # Only the smallest grow, so that a new design gets its first figures before a cached one gets better ones.
        smallest, samples = min(each.size for each, size in zip(samples, sizes, strict=True) if size), samples.copy()
        for index, size in enumerate(sizes):
            if size and samples[index].size == smallest:
                yield (progress := Progress(done / total, "Sampling", best))
                samples[index] = yield from reporting(_planned(samples[index], size, like), progress)
        missing = [(index, spec) for index, each in enumerate(samples) for spec in each.specs[each.runs :]]
        with closing(map_in_steps(run_batch, [spec for _, spec in missing])) as batches:
            for batch in batches:
                if batch:
                    index, spec = missing.pop(0)
                    samples[index] = replace(samples[index], batches=(*samples[index].batches, batch))
                    done += spec.intents
                yield Progress(done / total, "Sampling", best)
    yield Progress(1, "Sampling", samples.copy)
    return samples


def sample(design: Scenario | Sample, intents: int | None = None, effort: float = 1.0) -> Sample:
    """Sample one design in this process, with no steps in between."""
    with one_core():
        *_, last = sampling([design], intents, effort=effort)
    assert last.best
    return last.best()[0]


def trial_of(design: Scenario) -> Sample:
    """Start a small sample that only has to show which way a change goes.

    Stretches of the full traffic take thousands of intents. A trial thins the traffic instead, so that each request
    reaches a random replica.
    """
    plan = plan_for(design, TRIAL)
    return Sample(design, Plan(Scheme.THINNED) if plan.scheme is Scheme.STRETCHES else plan)


def trial_size(like: Sample, trials: int, intents: int | None) -> int:
    """Size so many trials of designs like this one so that together they cost about half as much as one full sample."""
    affordable = int(_affordable(like) / 2 / trials) // 100 * 100
    size = max(min(max(affordable, TRIAL), 2 * PILOT), trial_of(like.scenario).plan.smallest)
    return min(size, max(intents // 4, FEWEST_INTENTS)) if intents else size


def _starting_point(given: Scenario | Sample, intents: int | None, as_written: bool) -> Sample:
    if not isinstance(given, Sample):
        return Sample(given, plan_for(given, intents or PILOT, as_written))
    fits = (given.plan.scheme is Scheme.EPISODE) == as_written and given.size <= (intents or given.size)
    return given if fits else _starting_point(given.scenario, intents, as_written)


def _next_size(
    sample: Sample, intents: int | None, effort: float, enough: Callable[[Sample], bool], is_watched: bool
) -> int:
    """Return the size of the sample's next stage, or 0 if it is finished. This is the only rule for sample sizes."""
    size, plan, cap = sample.size, sample.plan, _cap(sample, effort)
    doubled = PILOT * 2 ** (size // PILOT).bit_length()
    if intents:
        return min(max(doubled, plan.smallest), intents) if size < intents else 0
    # Stretches see enough restarts however short they are, so with little effort they stay short.
    smallest = min(plan.smallest, _LEAST_CAP) if plan.scheme is Scheme.STRETCHES and effort < 1 else plan.smallest
    if not size:
        # A pilot of stretches is no part of what follows it, and only has to show whether that can be afforded.
        is_affordable = plan.scheme is Scheme.STRETCHES and plan.smallest <= _LEAST_CAP * _GROWTH_FOR_RESTARTS
        return smallest if is_affordable and not is_watched else PILOT
    # Runs of the full traffic start again each time that they get longer, so they take few, large stages.
    most = int(cap * (_GROWTH_FOR_RESTARTS if sample.restarts else 1)) // PILOT * PILOT
    if size < smallest and (smallest <= most or 2 * size <= most):
        return min(smallest, most)
    if size < sample.scenario.workload.intents and plan.scheme is not Scheme.EPISODE:
        return _next_size(sample, sample.scenario.workload.intents, effort, enough, is_watched)
    doubled = 2 * size if plan.length else doubled
    return 0 if doubled > cap or enough(sample) else doubled


def _cap(sample: Sample, effort: float) -> float:
    return min(max(effort * min(_CAP_IN_INTENTS, _affordable(sample) or _CAP_IN_INTENTS), _LEAST_CAP), MOST_INTENTS)


def _affordable(sample: Sample) -> float:
    return _CAP_IN_STEPS * sample.size / max(sum(batch.steps for batch in sample.batches), 1)


def _planned(sample: Sample, size: int, like: Sample | None) -> Generator[None, None, Sample]:
    """Return a sample of this size, with the specs of all its runs and the batches that it can take over."""
    design = sample.scenario
    plan = plan_for(design, size) if sample.plan.smallest else sample.plan
    sizes, kept = run_sizes(design, plan, size), 0
    while plan == sample.plan and kept < min(sample.runs, len(sizes)) and sample.specs[kept].intents == sizes[kept]:
        kept += 1
    start = Sample(design, plan, sum(sizes[:kept]), sample.specs[:kept], sample.batches[:kept])
    mixture = (yield from _next_mixture(start, like)) if plan.scheme is Scheme.THINNED else None
    keeps_draws = size <= _TUNED_AT[-1]
    more = (BatchSpec(design, plan, run, sizes[run], mixture, keeps_draws) for run in range(kept, len(sizes)))
    return replace(start, size=size, specs=(*start.specs, *more))


def _next_mixture(sample: Sample, like: Sample | None) -> Generator[None, None, Mixture | None]:
    own = sample.specs[-1].mixture if sample.size >= PILOT else pilot_mixture(sample.scenario)
    borrowed = like.specs[-1].mixture if like else None
    if own and borrowed and borrowed.shares.shape[1] == own.shares.shape[1]:  # They have the same zones.
        return borrowed
    return (yield from tuned_mixture(sample)) if own and not own.is_plain and sample.size in _TUNED_AT else own
