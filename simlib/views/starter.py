"""A design file to start from: an example's figures, and every other key as a comment, with the schema's help."""

import textwrap
from itertools import groupby

from simlib.scenario import files
from simlib.scenario.keys import KEYS, Key

EXAMPLE = {
    "name": "my design",
    "strategy": "message-id",
    "workload.per_day": 200_000,
    "workload.interval": "432ms",
    "network.request_loss": "0.1%",
    "network.reply_loss": "0.1%",
    "client.timeout": "30s",
    "server.work": {"p50": "8s", "p99": "90s"},
    "server.replicas": 3,
    "server.deploy_every": "6h",
}
_REMARKS = {
    "workload.interval": "86400s / per_day; it sets the load where intents compete, as for workers",
    "network.request_loss": "A guess: the report shows how much it matters",
    "network.reply_loss": "A guess too",
    "server.deploy_every": "Four a day",
}
_HEAD = """\
# A design for A2A Recovery Lab. Put in your own figures, and then:
#   a2a-lab compare FILE                how often it goes wrong, under each strategy
#   a2a-lab check FILE                  the fewest faults that break it
#   a2a-lab report FILE -o review.html  both, with advice
# A key behind a # has its default: take the # away to change it.
"""
_LEFT_OUT = ("faults",)  # a list of tables, which cannot stand among the keys


def starter_file() -> str:
    keys = [key for key in KEYS.values() if key.name not in _LEFT_OUT]
    blocks = [_HEAD]
    for section, group in groupby(keys, key=lambda key: key.name.rpartition(".")[0]):
        # What the example sets comes first, where it is seen.
        entries = sorted(group, key=lambda key: key.name not in EXAMPLE)
        blocks += [f"[{section}]\n"] * bool(section) + [_entry(key) for key in entries]
    return "\n".join(blocks)


def _entry(key: Key) -> str:
    choices = f" ({' | '.join(choice for choice in key.kind.choices if '+' not in choice)})" if key.kind.choices else ""
    remark = f". {_REMARKS[key.name]}" if key.name in _REMARKS else ""
    value = files.dump_value(EXAMPLE.get(key.name, key.kind.write(key.default)))
    setting = f"{'# ' * (key.name not in EXAMPLE)}{key.name.rpartition('.')[2]} = {value}"
    help_text = textwrap.fill(
        key.help + choices + remark, 100, initial_indent="## ", subsequent_indent="## ", break_on_hyphens=False
    )
    return f"{help_text}\n{setting}\n"
