"""What the live checks' model calls will cost, and what they did cost."""

from apps.billing.metering import Spent
from apps.billing.models import ListedModel
from apps.billing.money import money
from apps.llm.client import TOKEN_CAP
from apps.llm.metering import Calls
from apps.ops.doctor.findings import Finding, ok, warning

AREA = "Spent"
USUAL_OUTPUT = 300


def forecast(reads: list[tuple[str, int]], host: str) -> str:
    """`reads` has each call's model and the estimated tokens of its prompt."""
    usual, most = ([(model, Spent(read, out, 0, "")) for model, read in reads] for out in (USUAL_OUTPUT, TOKEN_CAP))
    cost = _why_unknown(usual) or f"That costs about {_cost(usual)}, or {_cost(most)} if every answer reaches its cap."
    return (
        f"Make up to {len(reads)} calls to {' and '.join(dict(reads))} at {host}, on your key, with about "
        f"{round(sum(read for _model, read in reads), -3):,} tokens of made-up text. {cost} "
        "A call that is refused or comes back empty may be tried again."
    )


def bill_for(calls: Calls) -> Finding:
    paid = [(model, spent) for model, spent in calls if spent.input or spent.output]
    text = f"Calls: {len(calls)}. Tokens: {sum(spent.input + spent.output for _model, spent in paid):,}."
    if unknown := _why_unknown(paid):
        return warning(AREA, f"{text} {unknown}", "Fill in Model prices in /admin/.")
    text += f" Cost: {_cost(paid)}."
    for model, spent in paid:
        listed = ListedModel.objects.get(name=model)
        if (spent.cached and listed.cached_price is None) or (spent.written and listed.cache_write_price is None):
            fix = f"Give {model} its cache prices under Model prices in /admin/."
            return warning(AREA, f"{text} Cached tokens are priced as plain input.", fix)
    return ok(AREA, text)


def _why_unknown(calls: Calls) -> str:
    names = sorted(set(dict(calls)) - set(ListedModel.objects.values_list("name", flat=True)))
    return f"The cost is unknown, as no price is listed for {' and '.join(names)}." if names else ""


def _cost(calls: Calls) -> str:
    listed = {one.name: one for one in ListedModel.objects.all()}
    return money(sum(listed[model].cost_of(one.input, one.output, one.cached, one.written) for model, one in calls))
