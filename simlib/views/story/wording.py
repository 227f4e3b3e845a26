"""All parts of a story share these small pieces of wording."""

from collections.abc import Sequence


def seconds(time: float) -> str:
    """Write a time in at most seven characters."""
    for unit, size, least in (("d", 86_400, 2), ("h", 3600, 2), ("min", 60, 20)):
        if time >= least * size:
            return f"{time / size:.3g}{unit}" if time < 999 * size else f"{time / size:.0f}{unit}"
    return f"{round(time, 3):.4g}s"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number} times")


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def chunk_words(chunks: Sequence[int]) -> str:
    """Write "chunk 2" or "chunks 1–4", or list the chunks if they have gaps or repeats."""
    if len(chunks) > 2 and list(chunks) == list(range(chunks[0], chunks[-1] + 1)):
        return f"chunks {chunks[0]}–{chunks[-1]}"
    return f"chunk{'s' if len(chunks) > 1 else ''} {' '.join(map(str, chunks))}" if chunks else "no chunks"
