from simlib.analysis.sampling.rate import OutcomeRate
from simlib.views.documents.document import as_text
from simlib.views.documents.rate import rate_blocks


def test_a_daily_bound_is_rounded_up():
    unseen = OutcomeRate("duplicated", 0, 0, 1.84e-5, runs=1000, weighted=False, note="")
    assert "under 1.9 a day" in as_text(rate_blocks(unseen, per_day=100_000))
    assert "under 1.9e-05 of intents" in as_text(rate_blocks(unseen, per_day=100_000))
