"""Checks what a user typed: durations, an address and a token."""

import httpx

from simlib.errors import LabError
from simlib.scenario.units import parse_duration


def seconds(name: str, duration: float | str, *, positive: bool = False) -> float:
    try:
        return parse_duration(duration, positive=positive)
    except ValueError as error:
        raise LabError(f"{name}: {error}") from None


def address(text: str) -> httpx.URL:
    # The text is not quoted back, since it may hold a secret.
    advice = "write it like http://127.0.0.1:8000 or https://agent.example/a2a"
    try:
        url = httpx.URL(str(text).strip())
        usable = url.scheme in ("http", "https") and url.host and "%" not in url.host and 0 <= (url.port or 0) <= 65535
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise LabError(f"the server's address is not an http or https URL; {advice}")
    if url.userinfo:
        raise LabError("the server's address holds a user name or password; give a bearer token instead")
    return url.copy_with(fragment=None)


def bearer(text: str | None) -> str:
    """The bare token, as people paste it: with a newline, or with the word Bearer."""
    words = (text or "").split()
    if len(words) == 2 and words[0].lower() == "bearer":
        del words[0]
    if len(words) > 1 or not all(word.isascii() and word.isprintable() for word in words):
        raise LabError("the token has a space or a character that an HTTP header cannot carry")
    return "".join(words)
