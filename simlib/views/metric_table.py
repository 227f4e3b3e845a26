"""A run's metrics in HTML, split into what an operator could see and what only the ledger knows."""

from markupsafe import Markup

from simlib.analysis.metrics import ABOUT, Metrics
from simlib.views.summary import percent
from simlib.views.svg import tag

_HEADINGS = {"operator": "An operator could see (also the charts)", "ledger": "Only the ledger knows"}
_CHARTED = ("stall_threshold", "stall_alerts", "terminal", "failed_by_reason")


def rough_duration(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{seconds * 1000:.3g} ms" if 0 < seconds < 0.9995 else f"{seconds:.3g} s"


def worded(metrics: Metrics, name: str) -> str:
    value, unit = getattr(metrics, name), ABOUT[name]["unit"]
    if value is None:
        return "n/a"
    if unit == "share":
        return percent(value)
    return rough_duration(value) if unit == "seconds" else f"{value:,.2f}" if unit == "number" else f"{value:,}"


def metrics_table(metrics: Metrics) -> Markup:
    """Its style sheet is metrics.css."""
    groups = (
        tag(
            "tbody",
            tag("tr", tag("th", heading, colspan=2)),
            (
                tag("tr", tag("td", about["label"]), tag("td", worded(metrics, name)), data_metric=name)
                for name, about in ABOUT.items()
                if about["seen_by"] == seen_by and name not in _CHARTED
            ),
            data_seen_by=seen_by,
        )
        for seen_by, heading in _HEADINGS.items()
    )
    return tag("div", tag("table", groups), _latest_alert(metrics), class_="a2a a2a-metrics")


def _latest_alert(metrics: Metrics) -> Markup | None:
    if not metrics.stall_alerts:
        return None
    alert = metrics.stall_alerts[-1]
    return tag(
        "p",
        tag("a", f"Last alert: intent {alert.intent:,}", data_pick="alerts", role="button", tabindex=0),
        f", at {rough_duration(alert.time)}. Latest event: {alert.latest_event}. Active tasks: {alert.active_tasks:,},"
        f" median age {rough_duration(alert.age_p50)}, oldest {rough_duration(alert.age_max)}.",
    )
