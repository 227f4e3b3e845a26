"""Put an estimated rate into words."""

from simlib.analysis.sampling.intervals import Estimate
from simlib.analysis.sampling.rate import OutcomeRate
from simlib.views.documents.amounts import count, count_in_words, number, rounded, terms_for
from simlib.views.documents.document import BREAK, Block, Paragraph, joined, strong


def rate_blocks(found: OutcomeRate, per_day: int | None) -> list[Block]:
    lines = [f"{found.outcome}: unknown"]
    if found.rate is not None and found.low is not None and found.high is not None:
        rate = Estimate(found.rate, found.low, found.high, 0)
        lines = [f"{found.outcome}: {_of_intents(rate)}"]
        if per_day and rate.low < rate.high:
            lines.append(f"That is {_daily(rate.times(per_day))}.")
    note = f"{terms_for([found.outcome])} {found.note} Intents simulated: {found.runs:,}."
    return [Paragraph(joined([strong(lines[0]), *lines[1:]], BREAK)), Paragraph(note, "note")]


def _of_intents(rate: Estimate) -> str:
    if rate.low == rate.high:
        return "every intent" if rate.value == 1 else f"{_share(rate.value)} of intents" if rate.value else "no intent"
    if rate.low == 0:
        return f"under {_share(rounded(rate.high, 2, 1), 2)} of intents, with 95% confidence"
    one_in = f", or 1 in {number(1 / rate.value)}" if rate.value < 0.1 else ""
    return f"{_share(rate.value)} of intents{one_in} (95% interval {_share(rate.low)} to {_share(rate.high)})"


def _daily(a_day: Estimate) -> str:
    return " ".join(count(a_day, "a day", names_unit=True)).strip() if a_day.value else count_in_words(a_day, "a day")


def _share(rate: float, digits: int = 3) -> str:
    return f"{100 * rate:.{digits}g}%" if rate >= 1e-4 else f"{rate:.{digits}g}"
