"""Each round trip to Postgres costs about as much as a call to Telegram. A new one on this path must be a choice."""

import pytest
from django import db
from django.utils import timezone

from apps.knowledge.models import Rule
from tests.support import CARD, Owner, catch_up, reads_pairs, rows, work


def statements_of(action):
    seen = []
    with db.connection.execute_wrapper(lambda run, sql, *rest: (seen.append(sql), run(sql, *rest))[1]):
        action()
    return [sql for sql in seen if not sql.startswith('SELECT "core_job"."id", ')]  # That is how `work` finds a job.


@pytest.mark.parametrize(("plan", "expected"), [("free", (7, 15, 0)), ("plus", (7, 21, 22))])
def test_statements_of_a_webhook_a_turn_and_a_memory_update(stranger, telegram, model, plan, expected):
    model.always("memory", reads_pairs)
    bot = Owner("owner@example.com", plan, telegram).bot(**({"memory_prompt": CARD} if plan == "plus" else {}))
    for number in range(2):
        bot.ask(f"Name=Rex{number}")
    for number in range(8):  # However long the dialog gets.
        steps = (lambda n=number: bot.write(f"Name=Bim{n}"), lambda: work("turn"), work)
        assert tuple(len(statements_of(step)) for step in steps) == expected


def test_statements_of_a_turn_that_searches_rules_a_document_and_old_messages(stranger, telegram, model):
    bot = Owner("owner@example.com", "plus", telegram).bot()
    for start in (0, 40):  # However much there is to search.
        for number in range(start, start + 40):
            bot.rule(f"Meal {number}", f"Porridge goes into bowl {number}")
            bot.ask(f"Rex ate porridge on walk {number}")
        bot.upload(f"Care{start}.md", "".join(f"# Day {n}\nCook porridge.\n" for n in range(20)).encode())
        catch_up()
        bot.ask("Who likes porridge?")
        bot.write("Who likes porridge?")
        rows(Rule).update(last_used_at=timezone.now())  # Once a minute, noting a rule's use takes one more.
        assert len(statements_of(lambda: work("turn"))) == 48
        assert all(bot.trace()[kind] for kind in ("rules", "passages", "recalled"))
