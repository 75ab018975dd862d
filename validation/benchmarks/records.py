"""The results of a run: reading their file, and their Markdown tables."""

import json

from validation.markdown import markdown_table

SPEED = ["Job", "survcpm", "Peers", "Against the fastest", "Least / aim", "Answers differ by"]
GROWTH = ["Job", "Rows", "Time", "Time ratio", "Peak added memory", "Against the input"]
SECTIONS = {
    "peer": ("Against the peers, lowest ratio first", SPEED),
    "yardstick": ("Against a yardstick that does other work", SPEED),
    "growth": ("Growth", GROWTH),
    "unmeasured": ("Not measured", ["Job", "Why"]),
}


def read_records(path):
    """The last record of each job."""
    records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return list({record["name"]: record for record in records}.values())


def ratio(record):
    """The fastest peer's time over ours, or None."""
    return min(record["peers"].values()) / record["seconds"] if record.get("peers") else None


def duration(seconds):
    if seconds < 0.9995e-3:
        return f"{1e6 * seconds:.3g} µs"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def against_limit(value, limit, unit, digits=1):
    text = f"{value:,.{digits}f}{unit}"
    if limit is None:
        return text
    return f"{text} ({'within' if value <= limit else 'over'} {limit:,g}{unit})"


def speed_cells(record):
    peers = [f"{name} {duration(seconds)}" for name, seconds in record["peers"].items()]
    speed, least = ratio(record), record["least"]
    shown = "" if speed is None else f"{speed:,.{2 if speed < 3 else 1 if speed < 100 else 0}f}×"
    return [
        duration(record["seconds"]),
        "; ".join(peers + record["skipped"] + record["faults"]),
        shown + " (short)" * (speed is not None and speed < (least or 0)),
        " / ".join(f"{figure:g}×" for figure in (least, record["aim"]) if figure),
        "not compared" if record["gap"] is None else f"{record['gap']:.0e}",
    ]


def growth_cells(record):
    small, large, added = record["small_seconds"], record["large_seconds"], record["added_bytes"]
    return [
        " → ".join(f"{size:,}" for size in record["sizes"]),
        f"{duration(small)} → {duration(large)}",
        against_limit(large / small, record["most_time_ratio"], "×"),
        against_limit(added / 1e6, record["most_bytes"] and record["most_bytes"] / 1e6, " MB", 0),
        against_limit(added / record["input_bytes"], record["most_input_multiple"], "×"),
    ]


def cells(record):
    if record["kind"] == "unmeasured":
        return [record["name"], "; ".join(record["skipped"] + record["faults"])]
    return [record["name"], *(growth_cells if record["kind"] == "growth" else speed_cells)(record)]


def tables(records):
    ranked = sorted(records, key=lambda record: ratio(record) or float("inf"))
    return "\n\n".join(
        f"### {title}\n\n{markdown_table(header, rows)}"
        for kind, (title, header) in SECTIONS.items()
        if (rows := [cells(record) for record in ranked if record["kind"] == kind])
    )
