"""An estimated rate in words."""

from textwrap import fill


def rate_text(
    outcome: str, rate: float | None, low: float | None, high: float | None, runs: int, note: str, per_day: int | None
) -> str:
    if rate is None or low is None or high is None:
        lines = [f"{outcome}: unknown"]
    elif low == high:
        lines = [
            f"{outcome}: {'every intent' if rate == 1 else 'no intent' if rate == 0 else f'{rate:.3g} of intents'}"
        ]
    elif low == 0:
        lines = [f"{outcome}: fewer than {high:.2g} of intents, with 95% confidence"]
        lines += [f"That is fewer than {_figure(high * per_day)} a day."] if per_day else []
    else:
        one_in = f", or 1 in {_figure(1 / rate)}" if rate < 0.1 else ""
        lines = [f"{outcome}: {rate:.3g} of intents{one_in} (95% interval {low:.3g} to {high:.3g})"]
        lines += [f"That is {_how_often(rate * per_day)}."] if per_day else []
    return "\n".join([*lines, fill(f"{note} Intents simulated: {runs:,}.", 100)])


def _how_often(a_day: float) -> str:
    if a_day >= 1:
        return f"about {_figure(a_day)} a day"
    days = 1 / a_day
    return f"about one in {_figure(days)} days" if days < 730 else f"about one in {_figure(days / 365)} years"


def _figure(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.0f}" if 10 <= value < 1e13 else f"{value:.2g}"
