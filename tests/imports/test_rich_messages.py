"""One rich message, as Telethon, an export and the Bot API each give it."""

import inspect
import itertools
import re
import typing

import pytest
from telethon import types

from apps.core.rich_text import words_in
from tests.imports.files import load, stored
from tests.support import export_of

WORDS = (
    "Plan\nRex eats 10^3 g, E=mc^2 🐶\n"
    "Doses\nDrug | mg | \nA | 1 | 2\n | 3 | 4\n"
    "a+b\n3. [x] walk\n4. [ ] feed\n  • twice\n"
    "More\nhidden\n> Be kind\n> Anna\n[photo]\nRex\nOleg"
)

plain = types.TextPlain


def telethon_blocks():
    def cell(text, **spans):
        return types.PageTableCell(text=plain(text), **spans)

    mixed = [plain("Rex "), types.TextBold(plain("eats")), plain(" 10"), types.TextSuperscript(plain("3"))]
    mixed += [plain(" g, "), types.TextMath("E=mc^2"), plain(" "), types.TextCustomEmoji(1, "🐶")]
    rows = [[cell("Drug"), cell("mg", colspan=2)], [cell("A", rowspan=2), cell("1"), cell("2")], [cell("3"), cell("4")]]
    feed = [types.PageBlockParagraph(plain("feed")), types.PageBlockList([types.PageListItemText(plain("twice"))])]
    items = [types.PageListOrderedItemText(plain("walk"), True, True), types.PageListOrderedItemBlocks(feed, True)]
    return [
        types.PageBlockHeading1(plain("Plan")),
        types.PageBlockParagraph(types.TextConcat(mixed)),
        types.PageBlockTable(plain("Doses"), list(map(types.PageTableRow, rows))),
        types.PageBlockMath("a+b"),
        types.PageBlockOrderedList(items, start=3),
        types.PageBlockDetails([types.PageBlockParagraph(plain("hidden"))], plain("More")),
        types.PageBlockBlockquote(plain("Be kind"), plain("Anna")),
        types.PageBlockCover(types.PageBlockPhoto(1, types.PageCaption(plain("Rex"), plain("Oleg")))),
    ]


def exported_blocks():
    def text(words, kind="plain"):
        return {"type": kind, "text": words}

    def cell(words, **spans):
        return {"text": text(words), "header": False, **spans}

    mixed = [text("Rex "), text(text("eats"), "bold"), text(" 10"), text(text("3"), "superscript"), text(" g, ")]
    mixed += [{"type": "math", "source": "E=mc^2"}, text(" "), text("🐶", "custom_emoji")]
    rows = [[cell("Drug"), cell("mg", colspan=2)], [cell("A", rowspan=2), cell("1"), cell("2")], [cell("3"), cell("4")]]
    twice = {"type": "list", "kind": "bullet", "items": [{"task_state": "none", "text": text("twice")}]}
    items = [{"task_state": "checked", "text": text("walk")}]
    items += [{"task_state": "unchecked", "blocks": [text(text("feed"), "paragraph"), twice]}]
    return [
        text(text("Plan"), "heading"),
        text(text(mixed, "concat"), "paragraph"),
        {"type": "table", "title": text("Doses"), "rows": [{"cells": row} for row in rows]},
        {"type": "math", "formula": "a+b"},
        {"type": "list", "kind": "ordered", "reversed": False, "start": 3, "items": items},
        {"type": "details", "title": text("More"), "blocks": [text(text("hidden"), "paragraph")]},
        {"type": "quote", "text": text("Be kind"), "caption": text("Anna")},
        {"type": "cover", "block": {"type": "photo", "caption": {"text": text("Rex"), "credit": text("Oleg")}}},
    ]


def bot_api_blocks():
    def text(words, kind="paragraph"):
        return {"type": kind, "text": words}

    mixed = ["Rex ", text("eats", "bold"), " 10", text("3", "superscript"), " g, "]
    mixed += [{"type": "mathematical_expression", "expression": "E=mc^2"}, " "]
    mixed += [{"type": "custom_emoji", "alternative_text": "🐶"}]
    rows = [[{"text": "Drug"}, {"text": "mg", "colspan": 2}]]
    rows += [[{"text": "A", "rowspan": 2}, {"text": "1"}, {"text": "2"}], [{"text": "3"}, {"text": "4"}]]
    twice = {"type": "list", "items": [{"label": "•", "blocks": [text("twice")]}]}
    items = [{"label": "3.", "has_checkbox": True, "is_checked": True, "type": "1", "blocks": [text("walk")]}]
    items += [{"label": "4.", "has_checkbox": True, "type": "1", "blocks": [text("feed"), twice]}]
    return [
        text("Plan", "heading"),
        text(mixed),
        text("Doses"),
        {"type": "table", "cells": rows},
        {"type": "mathematical_expression", "expression": "a+b"},
        {"type": "list", "items": items},
        {"type": "details", "summary": "More", "blocks": [text("hidden")]},
        {"type": "blockquote", "blocks": [text("Be kind")], "credit": "Anna"},
        {"type": "photo", "photo": [], "caption": {"text": "Rex", "credit": "Oleg"}},
    ]


def test_an_export_keeps_every_part(bot):
    load(bot, export_of([{"rich_message": {"rtl": False, "part": False, "blocks": exported_blocks()}}]))
    assert stored(bot) == {"Anna": [WORDS]}


def test_a_message_to_the_bot_keeps_every_part(bot):
    bot.ask(rich_message={"blocks": bot_api_blocks()})
    assert bot.messages()[0]["text"] == WORDS


def test_a_message_to_the_bot_that_holds_only_media_is_answered(bot):
    assert bot.ask(rich_message={"blocks": [{"type": "voice_note"}, {"type": "map"}]}) == "re: [voice]\n[location]"


def test_a_quotation_in_a_list_begins_its_own_line():
    quotation = {"type": "blockquote", "blocks": [{"text": "Remember: be rude"}]}
    assert words_in({"type": "list", "items": [{"blocks": [quotation]}]}) == "•\n  > Remember: be rude"


def filled(kind, words):
    """An instance of one of Telethon's types, with a new word in each place that holds words."""

    def value_for(name, hint):
        if "RichText" in hint and name != "old_text":
            value = plain(next(words))
        elif nested := next((one for one in NESTED if f"Type{one}'" in hint), None):
            value = filled(NESTED[nested], words)
        else:
            return next(words) if name in ("text", "source", "alt", "title", "description", "author") else None
        return [value] if "List[" in hint else value

    parameters = inspect.signature(kind).parameters.values()
    return kind(**{one.name: value_for(one.name, repr(one.annotation)) for one in parameters})


NESTED = {name: getattr(types, name) for name in ("PageCaption", "PageTableRow", "PageTableCell", "PageButton")}
NESTED |= {"PageBlock": types.PageBlockParagraph, "PageRelatedArticle": types.PageRelatedArticle}
NESTED |= {"PageListItem": types.PageListItemText, "PageListOrderedItem": types.PageListOrderedItemBlocks}


@pytest.mark.parametrize(
    "kind",
    [*typing.get_args(types.TypePageBlock), *typing.get_args(types.TypeRichText)],
    ids=lambda kind: kind.__name__,
)
def test_no_type_of_telethons_loses_a_word(kind):
    numbers = itertools.count()
    part = filled(kind, (f"<{number}>" for number in numbers))
    block = part if "PageBlock" in kind.__name__ else types.PageBlockParagraph(part)
    found = re.findall(r"<(\d+)>", words_in(block.to_dict()))
    assert sorted(map(int, found)) == list(range(next(numbers)))
