"""Which tables are read without asking, and what is said of their rows. These run the reader alone."""

import json
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from apps.core.sandbox import Unreadable
from apps.imports.readers import read_file
from apps.imports.readers.spool import Spool
from tests.imports.files import zip_of

HEADER = "chat,msg_no,speaker,body"
LINES = ["anna,1,user,hi", "anna,2,bot,hello", "boris,1,user,привет", "boris,2,bot,здравствуйте"]
TABLE = "\n".join([HEADER, *LINES])
ROWS = [dict(zip(HEADER.split(","), line.split(","), strict=True)) for line in LINES]
MAPPING = {"chat": "chat", "order": "msg_no", "speaker": "speaker", "text": "body"}
WANTED = {"anna": ["hi", "> hello"], "boris": ["привет", "> здравствуйте"]}


def read(content, **mapping):
    """The bot's messages begin with ">"."""
    got = SimpleNamespace(code="", detail="", chats={}, said=[], sample=None)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "upload")).write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            for record in read_file(str(path), "t", "UTC", f"{folder}/spool", json.dumps(mapping) if mapping else ""):
                vars(got).update(record["findings"])
                got.rows = {entry["cause"]: entry["rows"] for entry in got.left_out}
        except Unreadable as error:
            got.code, got.detail = error.cause, error.detail
            return got
        with closing(Spool(f"{folder}/spool")) as spool:
            for source in spool.sources():
                got.said += (said := list(spool.said_in(source)))
                got.chats[source.id] = ["> " * one.by_the_bot + one.text for one in said]
    return got


SAVED = {
    "clean": TABLE,
    "excel": ("sep=;\r\n" + TABLE.replace(",", ";").replace("\n", "\r\n")).encode("utf-8-sig"),
    "windows": TABLE.replace(",", ";").encode("cp1251"),
    "unicode text": TABLE.replace(",", "\t").encode("utf-16"),
    "titles and gaps": "Chats, May\nExported,2024,,\n\n,,,\n" + TABLE.replace("\n", "\n,,,\n\n"),
    "padded": TABLE.replace(",", " | "),
    "trailing separators": TABLE.replace("\n", ",\n"),
    "two pasted together": "\n".join([TABLE, TABLE, "Total: 8"]),
    "json": json.dumps(ROWS),
    "lines": "\n".join(map(json.dumps, ROWS)),
    "named messages": json.dumps({"messages": [row | {"id": 1, "type": "message", "date": "2024"} for row in ROWS]}),
    "n8n items": json.dumps([{"json": row, "pairedItem": {"item": 0, "input": 0}} for row in ROWS]),
    "phpmyadmin": json.dumps([{"type": "header", "version": "5"}, {"type": "table", "name": "t", "data": ROWS}]),
    "json_agg": json.dumps([{"json_agg": ROWS}]),
    "zipped": zip_of({"t.csv": TABLE}),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_an_unknown_table_shows_the_same_columns_however_it_was_saved(content):
    asked = read(content)
    assert (asked.code, asked.sample["columns"][:4]) == ("table_columns", HEADER.split(","))
    assert asked.sample["rows"][0]["cells"][:4] == ["anna", "1", "user", "hi"]
    assert read(content, **MAPPING).chats == WANTED


DOUBTFUL = {
    "no content": "session_id,role,created_at\n1,user,2024-01-01\n1,assistant,2024-01-02",
    "content under another name": "session_id,role,lang,body\n1,user,en,hi\n1,assistant,en,hello",
    "two texts": "session_id,role,message,text\n1,user,a,b",
    "a name twice": "session_id,role,content,content\n1,user,a,b",
    "two chats": "session,conversation_id,role,content\n1,2,user,a",
    "a dialog with metadata": "chat,speaker,content,metadata\n1,user,private,{}",
    "a dialog with odd names": "dlg,side,content,metadata\n1,in,private,{}",
    "a person's vectors": "user_id,content,embedding\n1,private,[0.1]",
    "no header, the chat before a number": "1,1,user,hi\n1,2,bot,hello\n2,1,user,hey\n2,2,bot,yes",
    "no header, a number for the chat": "1,user,hi\n2,bot,hello\n3,user,hey",
    "no header, a day for the chat": "2024-01-01,user,hi\n2024-01-01,bot,hello",
    "no header, no text": "1,user,2024-01-01\n1,bot,2024-01-02",
    "no header, more columns": "1,user,en,hi\n1,bot,en,hello",
    "roles for a header": "chat,user,bot\n1,hi,hello\n2,hey,yes",
}


@pytest.mark.parametrize("content", DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_doubtful_table_is_not_guessed(content):
    assert read(content).code == "table_columns"


@pytest.mark.parametrize(
    "content",
    [
        "ID сессии;Роль;Текст сообщения\n1;Пользователь;hi\n1;Бот;hello".encode("cp1251"),
        "session_id,chat_id,role,type,content,text\n1,5,user,x,hi,x\n1,5,ai,x,hello,x",
        "7,1,user,hi,2024-01-01,{}\n8,1,ai,hello,2024-01-02,",
    ],
)
def test_a_table_beyond_doubt_is_read_at_once(content):
    assert read(content).chats == {"1": ["hi", "> hello"]}


def test_every_row_that_is_left_out_is_counted_under_its_number_in_a_spreadsheet():
    lines = [
        *("My chats", "id,session_id,role,content,created_at,mood", '1,a,user,"two\nlines",,glad', ""),
        *("2,a,system,rules", "3,a,user,", "4,,user,lost", "5,a,user,one,,,two", "6,a,user", "7,a,user,late,soon"),
        *('1,a,user,"two\nlines",,glad', "8,a,ai,ok", "9,a,ai,ok", "Total: 9"),
    ]
    got = read("\n".join(lines))
    assert (got.chats, got.unused_columns) == ({"a": ["two\nlines", "> ok", "> ok"]}, ["mood"])
    assert got.rows == {
        **{"not_data": [1, 14], "unseen": [5], "empty": [6], "no_chat": [7]},
        **{"bad_row": [8, 9], "bad_time": [10], "duplicate": [11]},
    }


def test_a_row_of_words_that_are_also_column_names_is_no_header():
    assert read("n,place,kind,body\n1,session,text,hi\n2,mail,photo,hey").sample["columns"][0] == "n"


def test_what_a_failed_formula_leaves_is_no_chat_and_an_exponent_with_all_its_digits_is():
    got = read("session_id,role,content\nundefined,user,a\n#N/A,user,b\n1.23E+02,user,c")
    assert (got.chats, got.rows) == ({"123": ["c"]}, {"no_chat": [2, 3]})


def test_a_long_list_of_rows_is_cut_but_counted():
    (entry,) = read("session_id,role,content\n1,user,hi\n" + "1,tool,x\n" * 150).left_out
    assert (entry["count"], entry["rows"]) == (150, list(range(3, 103)))


def test_a_stray_quote_does_not_swallow_another_persons_rows():
    got = read('session_id,role,content\na,user,"hi\nb,user,a secret\nb,user,say "yes"\n')
    assert (got.code, got.detail) == ("table_open_quote", "(#2)")


def test_two_people_share_a_chat_only_if_the_owner_says_so():
    table = "day,who,body\nMon,Anna,hi\nMon,Rex,hello\nMon,Boris,hey"
    mapping = {"chat": "day", "speaker": "who", "text": "body", "roles": {"rex": "bot"}, "other_speakers": "person"}
    assert (read(table, **mapping).code, read(table, **mapping).detail) == ("table_two_people", "(#4: Anna, Boris)")
    assert read(table, **mapping, several_people="same").chats == {"Mon": ["hi", "> hello", "hey"]}
    assert read(table, **mapping, several_people="group").chats == {"Mon": ["Anna: hi", "> hello", "Boris: hey"]}


@pytest.mark.parametrize("column", ["user_id", "chat_id", "username"])
def test_a_known_layout_stops_at_two_people_in_a_session_unless_it_is_a_telegram_group(column):
    table = f"session_id,{column},role,content\n1,10,user,hi\n1,20,user,hey"
    assert (read(table).code, read(table.replace("\n1,", "\n-1,")).chats) == ("table_two_people", {"-1": ["hi", "hey"]})


def test_a_row_may_hold_a_question_and_its_answer():
    table = "Клиент;Дата;Время;Вопрос;Ответ\n1;02.03.2024;10:05;c;d\n1;02.03.2024;10:00;a;b\n1;02.03.2024;10:09;e;"
    got = read(table, **read(table).sample["mapping"])
    assert (got.chats, got.said[2].at - got.said[0].at) == ({"1": ["a", "> b", "c", "> d", "e"]}, 300)


def test_the_owner_settles_what_the_rows_cannot_show():
    table = "Hello there,03/04/2024x\nBye,03/04/2024"
    mapping = {"single_chat": "me", "text": "Hello there", "other_speakers": "person", "header_is_data": True}
    got = read(table, **mapping)
    assert (got.chats, got.unused_columns) == ({"me": ["Hello there", "Bye"]}, ["#2"])
    mapping |= {"time": "03/04/2024x", "header_is_data": False}
    days = [read(table, **mapping, dates=order).said[0].at for order in ("day_first", "month_first")]
    assert (read(table, **mapping).code, days[0] - days[1]) == ("table_dates", 30 * 24 * 3600)


def test_a_zip_takes_one_mapping_beside_known_layouts():
    files = {"a.csv": "session_id,role,content\nc,user,yo\nc,tool,x", "b.csv": TABLE}
    assert read(zip_of(files)).sample["columns"] == HEADER.split(",")
    got = read(zip_of(files), **MAPPING)
    assert (got.chats, got.left_out[0]["file"]) == ({"c": ["yo"], **WANTED}, "a.csv")
    other = read(zip_of(files | {"c.csv": "x,y\n1,2"}), **MAPPING)
    assert (other.code, other.sample) == ("archive_tables", None)
