"""Read each format of traces: OTLP, OpenTelemetry's console exporter, Jaeger and Zipkin v2."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, TypeAlias

from simlib.errors import LabError

JsonObject: TypeAlias = Mapping[str, Any]

_KINDS = {"2": "server", "3": "client", "4": "producer", "5": "consumer"}
_CODES = ("rpc.grpc.status_code", "http.response.status_code", "http.status_code")
_THRESHOLD = re.compile(r"(?:\bot=|key=ot, value=)(?:[^,]*;)?th:([0-9a-f]{1,14})\b")


class TraceSpan:
    """Times are in seconds, and ids include that of the trace."""

    def __init__(
        self, ids: Iterable[Any], names: Iterable[Any], times: Iterable[float], failed: bool, tags: JsonObject
    ) -> None:
        trace, own, parent = (str(each).strip().lower() for each in ids)
        service, self.name, kind = (str(each or "") for each in names)
        self.id, self.parent = (trace, own), (trace, parent)
        self.service = service or "unknown_service"
        self.kind = _KINDS.get(kind.removesuffix(".0")) or kind.lower().replace(".", "_").rpartition("_")[2]
        self.start, self.end = times
        self.failed = failed
        self.code = next((str(tags[key]) for key in _CODES if key in tags), "")  # This is the status in HTTP or gRPC.
        self.sampled = _share_kept(tags)
        self.address = str(tags.get("server.address") or tags.get("peer.service") or "")
        # The rest are from A2A's conventions.
        self.agent = str(tags.get("gen_ai.agent.name", ""))
        self.method = str(tags.get("a2a.method.name", ""))
        self.message = str(tags.get("a2a.message.id", ""))
        self.task = str(tags.get("a2a.task.id", ""))
        self.state = str(tags.get("a2a.task.state", "")).upper().removeprefix("TASK_STATE_")


def format_of(document: JsonObject) -> str | None:
    """Name the trace format whose marks a JSON document has."""
    data, result = document.get("data"), document.get("result")
    trace = data[0] if isinstance(data, list) and data else document
    if data == [] or (isinstance(trace, dict) and {"spans", "processes"} <= trace.keys()):
        return "Jaeger"
    if {"traceId", "id"} <= document.keys() and document.keys() & {"localEndpoint", "remoteEndpoint", "shared"}:
        return "Zipkin"
    if isinstance(document.get("context"), dict) and "span_id" in document["context"] and "end_time" in document:
        return "OpenTelemetry console"
    keys = (result if isinstance(result, dict) else document).keys()
    return "OpenTelemetry" if keys & {"resourceSpans", "resourceLogs", "resourceMetrics", "batches"} else None


def read(documents: Iterable[JsonObject]) -> list[TraceSpan]:
    readers = {"OpenTelemetry": _otlp, "OpenTelemetry console": _console, "Jaeger": _jaeger, "Zipkin": _zipkin}
    found = {}  # An exporter that retries writes a span twice.
    for number, document in enumerate(documents, 1):
        if name := format_of(document):
            try:
                found.update({(span.id, span.kind == "server"): span for span in readers[name](document)})
            except KeyError as error:
                raise LabError(f"a span in JSON document {number:,} lacks {error}") from None
            except (AttributeError, TypeError, ValueError, OverflowError) as error:
                raise LabError(f"JSON document {number:,} is not as {name} writes it: {error}") from None
    for span in found.values():
        if span.kind == "server" and (client := found.get((span.id, False))):
            # Zipkin lets both ends of a call share one id. The spans beneath it belong to the server.
            span.parent = client.id = (span.id[0], f"client of {span.id[1]}")
    return list(found.values())


def _otlp(document: JsonObject) -> Iterator[TraceSpan]:
    def values(holder: JsonObject) -> dict[str, Any]:
        return {each["key"]: next(iter(each.get("value", {}).values()), "") for each in holder.get("attributes") or ()}

    document = document.get("result", document)  # Jaeger's newer API wraps the resources, and Tempo renames them.
    for resource in document.get("resourceSpans") or document.get("batches") or ():
        service = values(resource.get("resource", {})).get("service.name")
        for scope in resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans") or ():
            for span in scope.get("spans") or ():
                yield TraceSpan(
                    (span["traceId"], span["spanId"], span.get("parentSpanId")),
                    (service, span.get("name"), span.get("kind")),
                    (_finite(span["startTimeUnixNano"]) / 1e9, _finite(span["endTimeUnixNano"]) / 1e9),
                    (span.get("status") or {}).get("code") in ("2", "2.0", "STATUS_CODE_ERROR"),
                    values(span) | {"w3c.tracestate": span.get("traceState")},
                )


def _console(span: JsonObject) -> Iterator[TraceSpan]:
    start, end = (datetime.fromisoformat(span[key]).timestamp() for key in ("start_time", "end_time"))
    yield TraceSpan(
        (span["context"]["trace_id"], span["context"]["span_id"], span.get("parent_id")),
        (span["resource"]["attributes"].get("service.name"), span["name"], span["kind"]),
        (start, end),
        span["status"]["status_code"] == "ERROR",
        (span.get("attributes") or {}) | {"w3c.tracestate": span["context"].get("trace_state")},
    )


def _jaeger(document: JsonObject) -> Iterator[TraceSpan]:
    for trace in document.get("data", [document]):
        for span in trace["spans"]:
            tags = {tag["key"]: tag.get("value") for tag in span.get("tags") or ()}
            references = sorted(span.get("references") or (), key=lambda each: each["refType"] != "CHILD_OF")
            yield TraceSpan(
                (span["traceID"], span["spanID"], references[0]["spanID"] if references else span.get("parentSpanID")),
                (trace["processes"][span["processID"]]["serviceName"], span["operationName"], tags.get("span.kind")),
                (start := _finite(span["startTime"]) / 1e6, start + _finite(span["duration"]) / 1e6),
                tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR",
                tags,
            )


def _zipkin(span: JsonObject) -> Iterator[TraceSpan]:
    """A span with no timestamp is a fragment of another, and one with no duration has not ended."""
    tags = {"peer.service": (span.get("remoteEndpoint") or {}).get("serviceName"), **(span.get("tags") or {})}
    if "timestamp" in span:
        yield TraceSpan(
            (span["traceId"], span["id"], span.get("parentId")),
            ((span.get("localEndpoint") or {}).get("serviceName"), span.get("name"), span.get("kind")),
            (start := _finite(span["timestamp"]) / 1e6, start + float(span.get("duration", "nan")) / 1e6),
            tags.get("error", "false") != "false",
            tags,
        )


def _share_kept(tags: JsonObject) -> float | None:
    """Return the share of traces that were kept, or NaN if the sampler has no fixed share."""
    # OpenTelemetry writes the share that it drops, as the digits of a hexadecimal fraction.
    if threshold := _THRESHOLD.search(str(tags.get("w3c.tracestate"))):
        return 1 - int(threshold[1].ljust(14, "0"), 16) / 2**56
    if tags.get("sampler.type") == "probabilistic":
        return min(float(tags.get("sampler.param") or 1), 1)
    return math.nan if tags.get("sampler.type") in ("ratelimiting", "lowerbound") else None


def _finite(time: Any) -> float:
    if not math.isfinite(float(time)):
        raise ValueError(f"the time {time} is not a number")
    return float(time)
