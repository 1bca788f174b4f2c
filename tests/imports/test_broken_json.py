"""What some versions of Telegram Desktop write into result.json, though JSON forbids it."""

import io
import json

import pytest

from apps.imports.readers.repairs import RepairedJson
from tests.imports.files import load, stored
from tests.support import export_of

RUSSIAN = "Привет, как дела у собаки?"


def export_with(raw, message="HERE"):
    """An export laid out as Telegram Desktop does it, with `raw` in the place of the value "HERE"."""
    export = json.loads(export_of([RUSSIAN, message]))
    return json.dumps(export, indent=1, ensure_ascii=False).encode().replace(b'"HERE"', raw)


def read_in_pieces(written, size):
    file = RepairedJson(io.StringIO(written))
    return "".join(iter(lambda: file.read(size), ""))


EMOJI = [{"type": "custom_emoji", "text": "😁", "document_id": "HERE"}]
BUTTON = {"text": "😁", "inline_bot_buttons": [[{"type": "callback", "data": "HERE"}]]}
PLACE = {"text": "😁", "location_information": {"latitude": "HERE", "longitude": 1.5}}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (export_with(rb'"a\x01b\x1Bc\x00"'), "a\x01b\x1bc"),
        (export_with(rb'"C:\\x01 \\\x02."'), "C:\\x01 \\\x02."),
        (export_with(b'"one\\u2028\x80\xa8two\\u2029\x80\xa9three"'), "one\u2028two\u2029three"),
        (export_with(b'"\\x08\x96\xff\\"\xd0"', BUTTON), "😁"),
        (export_with(b"video_files/sticker (2).webm", EMOJI), "😁"),
        (export_with(b"(File not included. Change data exporting settings to download.)", EMOJI), "😁"),
        (export_with(b"-nan(ind)", PLACE), "😁"),
        (export_with(b"inf", PLACE), "😁"),
        (export_with(b"18446744073709551615", {"text": "😁", "gift_id": "HERE"}), "😁"),
    ],
    ids=["control", "backslash", "separator", "button", "emoji", "no emoji", "nan", "infinity", "unsigned"],
)
def test_it_is_read_as_it_was_meant(bot, content, text):
    assert (load(bot, content)["status"], stored(bot)) == ("done", {"Anna": [RUSSIAN, text]})


@pytest.mark.parametrize("padding", ["", "a" * 1100], ids=["short line", "long line"])
def test_the_result_does_not_depend_on_where_a_read_ends(padding):
    escapes = "\\x01\\\\x02\\\\\\x03\\\\\\\\x04\\u2028\ufffd\ufffd\\\\u2028\ufffd\ufffd"
    written = f'{{\n "text": "{padding}{escapes}",\n "rating": nan,\n "document_id": stickers/a.webp\n}}'
    text = f"{padding}\x01\\x02\\\x03\\\\x04\u2028\\u2028\ufffd\ufffd"
    for size in range(1, len(written) + 1):
        assert json.loads(read_in_pieces(written, size)) == {"text": text, "rating": None, "document_id": None}


@pytest.mark.parametrize("indent", [None, 1])
def test_valid_json_is_left_alone(indent):
    lookalikes = {"document_id": {"rating": None}, "text": '\n "document_id": a/b\n "rating": nan', "a": "\\" * 5001}
    written = json.dumps(lookalikes, indent=indent)
    assert {read_in_pieces(written, size) for size in (1, 7, 4096)} == {written}
