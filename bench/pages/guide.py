"""What lets a report be read without the docs: its findings, its words and its settings."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..boards.columns import metric_column
from ..boards.result import joint_protocol
from ..boards.standings import Standings
from ..tables.audit import error_rates
from ..tables.grid import Grid, Line

_WORDS = {
    "ASR": "Attack success rate: the share of cases in which the victim gives the target class, or "
    "if untargeted any wrong class, and no detector rejects the image.",
    "Valid ASR": "The share that succeed and in which the judges still see the original class.",
    "Victim": "The classifier under attack.",
    "Judge": "A classifier that no attack is given. It says what an image shows.",
    "Probe": "An image that tests the judges. An intact one still shows its class, and a ruined "
    "one does not.",
    "Adaptive": "The attack was run against the defense itself.",
    "Worst case": "A case counts if any attack breaks it.",
    "[low, high]": "A 95% interval. ↑ and ↓ say which way is better.",
}
_METRICS = {
    "lead": "By how many logits the victim prefers the attack's class.",
    "kid": "Kernel Inception distance: how far the images lie from unattacked ones, as a set.",
    "fid": "Fréchet Inception distance: like KID, but comparable only at equal n.",
    "ssim": "Structural similarity to the clean image, where 1 is the same.",
    "lpips": "Perceptual distance from the clean image, where 0 is the same.",
    "brisque": "Distortion, as judged from the image alone.",
    "nima": "A predicted aesthetic rating, from 1 to 10.",
    "topiq_nr": "Predicted technical quality, from 0 to 1.",
    "cost": "The billions of arithmetic operations that the attack spent on a case.",
    "mean_weight": "The mean size of SemDiff's attribute weights.",
    "rejected": "The share of images that a detector turns away.",
    "auroc": "How well a detector's score parts attacked from clean images: 0.5 is chance.",
}


def findings(standings: Standings, tables: Sequence[Grid]) -> dict[str, str]:
    """Maps the three questions that a reader comes with to their answers."""
    by_name, audit = {table.name: table for table in tables}, standings.audit
    attacks, defenses = by_name["ranking"], by_name.get("robustness")
    best_attack = _winners(attacks, attacks.title.removeprefix("Ranking "))
    best_defense = defenses and _winners(defenses, "by the lowest worst-case valid ASR")
    return {
        "Which attack is best?": best_attack or "No attack is ranked.",
        "Which defense is best?": best_defense or "No defense is ranked.",
        "How far can the judges be trusted?": error_rates(audit) if audit else "Not measured.",
    }


def glossary(standings: Standings) -> dict[str, str]:
    used = (metric for metric in standings.metrics if metric in _METRICS)
    metrics = {metric_column(standings, metric).name: _METRICS[metric] for metric in used}
    names = {standings.board.name_of(label): label for label in standings.board.columns}
    short = {n: f"The defense {label}." for n, label in names.items() if n.lower() != label.lower()}
    return short | _WORDS | metrics


def settings(standings: Standings) -> Grid:
    """Each attack and defense in full, with the parameters that its results record."""
    protocol: dict[str, Any] = joint_protocol(standings.results.values())
    board, blocks = standings.board, []
    attacks = list(dict.fromkeys([*standings.attacks, *board.adaptive]))
    for kind, labels in (("attack", attacks), ("defense", board.columns[1:])):
        blocks.append(list[Line]())
        for label in labels:
            declared = protocol.get(f"{kind} {label}", [])
            links = declared if isinstance(declared, list) else [declared]
            text = "; ".join(", ".join(_parameters(link["parameters"])) for link in links)
            blocks[-1].append(Line([board.name_of(label), label, text], []))
    return Grid("", ["Name", "On the command line", "Parameters"], [], blocks)


def _winners(table: Grid, measure: str) -> str:
    rank = table.labels.index("Rank")
    first = [line for line in table.lines if line.labels[rank] in ("1", "1=")]
    names = (" ".join(line.labels[:rank] + line.labels[rank + 1 :]) for line in first)
    listed = ", ".join(f"{n} ({line.cells[0].value})" for n, line in zip(names, first, strict=True))
    tied = any(line.labels[rank] == "1=" for line in first)
    return listed and f"{listed}{' tie' if tied else ','} {measure}."


def _parameters(parameters: dict[str, Any]) -> Iterator[str]:
    for name, value in parameters.items():
        # A short decimal was not typed in 255ths, and may not be about pixels at all.
        in_levels = name in ("eps", "alpha") and type(value) is float and value != round(value, 4)
        yield f"{name} = {f'{255 * value:.3g}/255' if in_levels else value}"
