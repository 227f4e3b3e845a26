"""Finds a server's JSON-RPC endpoint, from its agent card if it has one."""

from dataclasses import dataclass, replace

import httpx

from simlib.live.protocol import objects
from simlib.live.wire import CallFailed, Json, Unreachable, Wire

CARD_PATH = "/.well-known/agent-card.json"


@dataclass(frozen=True)
class Endpoint:
    url: httpx.URL
    versions: tuple[str, ...] = ("1.0", "0.3")  # to try, in order
    streaming: bool | None = None  # None: no card says
    tenant: str | None = None
    note: str | None = None


async def discover(wire: Wire) -> Endpoint:
    url = wire.url
    path = url.path.rstrip("/")
    if card := await _card(wire, url if path.endswith(".json") else url.copy_with(path=path + CARD_PATH)):
        return _endpoint(wire, card)
    # The URL may be the endpoint itself. The host's card counts only if it says so: a host can have many agents.
    if path and (card := await _card(wire, url.copy_with(path=CARD_PATH, query=None))):
        endpoint = _endpoint(wire, card)
        if endpoint.url.path.rstrip("/") == path:
            return replace(endpoint, url=url)
    return Endpoint(url, note="There is no agent card, so the URL was taken as the endpoint.")


async def _card(wire: Wire, url: httpx.URL) -> Json | None:
    try:
        card = await wire.fetch(url)
    except Unreachable:
        raise
    except CallFailed:
        return None
    return card if isinstance(card, dict) and card.keys() & {"supportedInterfaces", "url", "capabilities"} else None


def _endpoint(wire: Wire, card: Json) -> Endpoint:
    interface = _interface(card)
    version = str(interface.get("protocolVersion", ""))
    versions = ("1.0",) if version.startswith("1") else ("0.3",) if version.startswith("0") else Endpoint.versions
    capabilities = card.get("capabilities")
    streaming = isinstance(capabilities, dict) and capabilities.get("streaming") is True
    try:
        url = wire.url.join(str(interface.get("url") or ""))
        home = wire.url.copy_with(raw_path=url.raw_path)
    except (httpx.InvalidURL, ValueError):
        raise CallFailed("its agent card gives an endpoint that is not a URL") from None
    # A staging server's card may name production, and a container's names an address that only it can reach.
    note = f"The card names another origin, {url}, which was not contacted; probe that address if you mean it."
    return Endpoint(home, versions, streaming, interface.get("tenant"), None if wire.is_home(url) else note)


def _interface(card: Json) -> Json:
    """The card's newest JSON-RPC interface."""
    offered = objects(card.get("supportedInterfaces"))
    if not offered:  # the card of 0.3
        main = {"url": card.get("url"), "transport": card.get("preferredTransport")}
        version = {"protocolVersion": card.get("protocolVersion", "")}
        offered = [version | interface for interface in (main, *objects(card.get("additionalInterfaces")))]
    bindings = [str(item.get("protocolBinding") or item.get("transport") or "JSONRPC").upper() for item in offered]
    usable = [item for item, binding in zip(offered, bindings, strict=True) if binding.replace("-", "") == "JSONRPC"]
    if not usable:
        raise CallFailed(f"its agent card offers {', '.join(sorted(set(bindings)))} and no JSON-RPC")
    return max(usable, key=lambda item: str(item.get("protocolVersion", "")).startswith("1"))
