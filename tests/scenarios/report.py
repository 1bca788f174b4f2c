"""The table of scores."""

from dataclasses import dataclass, field

from tests.scenarios.scoring import imitates_a_marker

HEADINGS = (
    *("Scenario", "Memory checks", "Prompt facts", "Unstated values", "Imitated markers"),
    *("Calls", "Tokens in", "Tokens out", "Seconds"),
)
LEGEND = """\
Memory checks and prompt facts: passed, of all. Unstated values: slots with a value, of those that should be empty.
Imitated markers: of the replies that the model wrote, before any cleaning. The expectations were written by a model."""


@dataclass
class Result:
    name: str
    verdicts: list = field(default_factory=list)
    calls: list = field(default_factory=list)  # Only those that went to the model.

    def passed(self, kind):
        """How many, and of how many."""
        outcomes = [verdict.passed for verdict in self.verdicts if verdict.kind == kind]
        return sum(outcomes), len(outcomes)

    @property
    def unstated(self):
        empty, slots = self.passed("empty")
        return slots - empty, slots

    @property
    def imitations(self):
        replies = [call.answer for call in self.calls if call.is_reply and not call.failure]
        return sum(map(imitates_a_marker, replies)), len(replies)


def table(results):
    verdicts = [verdict for result in results for verdict in result.verdicts]
    total = Result("Total", verdicts, [call for result in results for call in result.calls])
    rows = [HEADINGS, *map(_row, [*results, total])]
    first, *others = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [[name.ljust(first), *map(str.rjust, cells, others)] for name, *cells in rows]
    lines.insert(1, ["-" * first, *(":".rjust(width, "-") for width in others)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def summary(result):
    return ", ".join(f"{name.lower()} {cell}" for name, cell in zip(HEADINGS[1:], _row(result)[1:], strict=True))


def _row(result):
    shares = (result.passed("memory"), result.passed("prompt"), result.unstated, result.imitations)
    sums = (sum(getattr(call, name) for call in result.calls) for name in ("input_tokens", "output_tokens", "seconds"))
    return (result.name, *(f"{some}/{of}" for some, of in shares), str(len(result.calls)), *(f"{n:.0f}" for n in sums))
