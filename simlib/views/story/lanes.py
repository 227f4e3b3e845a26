"""This module places the lanes of a sequence diagram, and the names above them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from simlib.scenario.hops import FIRST_HOP
from simlib.views.story.participants import USER, Lane, Participants, agent
from simlib.views.svg import shorten, text_width

EFFECT = Lane(FIRST_HOP, "effect")  # only a lone agent has this lane; in a chain each effect stands on its agent's


class Head(NamedTuple):
    """This is a box above the lifelines. An agent's replicas share one, with their numbers under its title."""

    title: str
    lanes: list[Lane]
    share: float = 1.0  # of the width that is left over, which goes before it
    pitch: int = 0  # between its lanes, if they are numbered

    @property
    def width(self) -> float:
        return max(text_width(self.title, bold=True) + 8, self.pitch * (len(self.lanes) - 1) + 24)


class Lanes:
    def __init__(self, heads: Sequence[Head], left: float, width: float, last_share: float = 0) -> None:
        """Fill `width`, or go wider if that is too little. `last_share` of the spare width goes after the last head."""
        spare = max(0, width - 7 - sum(head.width + 3 for head in heads))
        unit, edge = spare / (sum(head.share for head in heads) + last_share), left + 1
        self.heads: list[tuple[Head, float]] = []  # each with its centre
        self.x: dict[Lane, float] = {}
        for head in heads:
            edge += 3 + head.share * unit + head.width
            self.heads.append((head, centre := edge - head.width / 2))
            self.x |= {
                lane: centre + head.pitch * (at - (len(head.lanes) - 1) / 2) for at, lane in enumerate(head.lanes)
            }
        self.left, self.right = left, edge + 6 + last_share * unit
        self.numbers = {
            lane: lane.actor.removeprefix("replica ") for head in heads if head.pitch for lane in head.lanes
        }

    @classmethod
    def of(cls, participants: Participants, left: float, width: float, quiet: Collection[str] = ()) -> "Lanes":
        """Place the lanes of a story. The `quiet` agents get none."""
        heads = [Head("client", [USER], 0.2)]
        for hop, replicas in participants.replicas.items():
            if hop in participants.proxies and hop not in quiet:
                heads.append(Head("proxy", [Lane(hop, "proxy")], 0.4 if hop else 0.1))
            is_numbered = participants.plain(*replicas[0]) != "server"
            if not participants.is_chain:
                server = Head("server replicas", replicas, pitch=36) if is_numbered else Head("server", replicas)
                return cls([*heads, server, Head("effect", [EFFECT], 0.3)], left, width)
            if hop not in quiet:
                heads.append(Head(agent(hop), replicas, pitch=22 if is_numbered else 0))
        return cls(heads, left, width, last_share=0.2)

    def names(self) -> list[tuple[str, float, bool]]:
        """List the words in the heads, each with its centre and whether it stands on an upper line."""
        names = []
        for head, centre in self.heads:
            names += [(head.title, centre, bool(head.pitch))]
            names += [(self.numbers[lane], self.x[lane], False) for lane in head.lanes if head.pitch]
        return names

    def tab(self, lane: Lane, label: str) -> str:
        """Name the owner of a pill, so that it is not taken for a neighbour's whose lifeline it covers."""
        _, x, half = self.fit(label, self.x[lane], margin=16)
        servers = [other for other in self.x if other.actor not in ("client", "proxy")]
        is_unclear = lane in servers and any(abs(self.x[each] - x) < half and each.hop != lane.hop for each in servers)
        is_one_of_many = sum(other.hop == lane.hop for other in self.numbers) > 1
        return f"{agent(lane.hop) if is_unclear else ''} {self.numbers.get(lane, '') if is_one_of_many else ''}".strip()

    def fit(self, words: str, x: float, margin: float = 7) -> tuple[str, float, float]:
        """Cut words to this side's width. Return them, the centre nearest to `x` that fits, and half their width."""
        words = shorten(words, self.right - self.left - 2 * margin - 18)
        half = text_width(words) / 2 + margin
        return words, min(max(x, self.left + 12 + half), self.right - 2 - half), half
