from collections.abc import Callable, Iterable
from dataclasses import dataclass

from apps.ops.doctor.findings import Finding


@dataclass(frozen=True)
class Trial:
    """A check that has not run yet. `effects` tell the operator what it will spend or send."""

    effects: list[str]
    run: Callable[[], Iterable[Finding]]


def settled(finding: Finding) -> Trial:
    """A check that cannot run. It has no effects, and only says why."""
    return Trial([], lambda: [finding])
