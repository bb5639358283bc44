"""One line of the table that `make speed` prints."""

from dataclasses import dataclass

HEADER = f"{'Work':26}{'Against':15}{'Ours in':10}{'Theirs':>8}{'Ours':>8}{'':8}{'Ratio':>6}  Goal"


@dataclass
class Comparison:
    work: str
    against: str
    precision: str
    theirs: float
    ours: float
    goal: float
    note: str = ""
    unit: str = "s"

    @property
    def ratio(self):
        return self.theirs / self.ours

    def __str__(self):
        verdict = "met" if self.ratio >= self.goal else "missed"
        return (
            f"{self.work:26}{self.against:15}{self.precision:10}{self.theirs:8.1f}{self.ours:8.1f} "
            f"{self.unit:7}{self.ratio:5.2f}×  {self.goal}×, {verdict}. {self.note}"
        )
