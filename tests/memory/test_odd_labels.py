"""Labels that a strict schema cannot list."""

import json
import re

import pytest

from apps.llm.answers import choice_schema
from tests.fakes.provider import Fail
from tests.support import sets


def strict_as_openai(answer):
    def step(call):
        enums = re.findall(r'"enum": (\[.*?\])\}', json.dumps(call.body["response_format"], ensure_ascii=False))
        if any("\\" in enum for enum in enums) or sum(len(json.loads(enum)) for enum in enums) > 1000:
            return Fail(400, {"message": '" is not allowed in string literals for structured outputs (strict=true).'})
        return answer

    return step


@pytest.mark.parametrize(
    ("label", "written"),
    [
        ('Name in the "passport"', 'Name in the "passport"'),
        ('Name in the "passport"', "Name in the «passport»"),
        ('Name in the "passport"', "Name in the passport"),
        ("Name\\nickname", "Name\\nickname"),
    ],
)
def test_field_is_remembered_under_a_strict_schema(owner, model, label, written):
    bot = owner.bot(memory_prompt=f"{label}: <name>\nAge: <years>")
    model.always("memory", strict_as_openai(sets(written, "Rex")))
    bot.ask("He is Rex")
    [call] = model.seen("memory")
    assert call.body["response_format"]["json_schema"]["strict"]
    assert f"{label}: Rex" in bot.memory()["text"]


@pytest.mark.parametrize("choices", [[], ["a\nb"], ["a\x01"], [*map(str, range(201))], ["a" * 60] * 150])
def test_choices_that_would_be_refused_are_not_listed(choices):
    assert choice_schema(choices) == {"type": "string"}


def test_ordinary_choices_are_listed():
    assert choice_schema(["Кличка", "Dog's «name»"])["enum"] == ["Кличка", "Dog's «name»"]
