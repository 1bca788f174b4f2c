import pytest

from tests.imports.files import csv_of, load, n8n_rows, page_of, stored, zip_of
from tests.support import catch_up, export_of, stored_files


def test_a_page_is_read_with_its_senders_replies_forwards_and_media(bot, owner):
    origin = '<div class="from_name">News <span class="date details" title="01.01.2020 00:00:00">x</span></div>'
    forward = f'<div class="forwarded body">{origin}<div class="text">news</div></div>'
    reply = '<div class="reply_to details">In reply to <a href="#go_to_message1">this</a></div>'
    sticker = '<div class="media media_photo"><div class="body"><div class="title bold">Sticker</div></div></div>'
    texts = [
        "a < b & c",
        ("joined", '<div class="text">\n two<br>\n  lines, <a href="/">a <strong>link</strong></a>\n</div>'),
        ("", f'<div class="from_name">Boris <span class="details"> via @gif</span></div>{forward}'),
        ("joined", f'{reply}<div class="text">yes</div>'),
        ("joined", f'<div class="media_wrap">{sticker}</div>'),
    ]
    assert load(bot, page_of(texts, zone=" UTC-03:30"), "messages.html")["status"] == "done"
    [chat] = bot.chats()
    [exported] = owner.call("GET", f"chats/{chat['id']}/export/")["chats"]
    assert [(one["from"].split()[0], one["text"], one["attachment"]) for one in exported["messages"]] == [
        ("Anna", "a < b & c", ""),
        ("Anna", "two\nlines, a link", ""),
        ("Boris", "news", ""),
        ("Boris", "yes", ""),
        ("Boris", "", "sticker"),
    ]
    assert (chat["title"], chat["is_group"], exported["messages"][2]["sent_at"]) == (
        "Anna",
        False,
        "2023-11-15T01:46:20Z",
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1251"])
def test_a_page_reads_the_same_however_it_was_saved(bot, encoding):
    text = page_of(["Привет", "hello"]).decode().replace("\n", "\r\n").replace("div", "DIV")
    load(bot, text.encode(encoding), "page.txt")
    assert stored(bot) == {"Anna": ["Привет", "hello"]}


def test_html_and_json_of_one_chat_fill_it_once_in_either_order(bot):
    bot.change(time_zone="Asia/Tokyo")
    texts = ["one", "two", "three", "four"]
    files = [page_of(texts[:2], zone=""), export_of(texts[:3]), page_of(texts, title="Renamed")]
    assert [load(bot, content, "file")["messages"] for content in files] == [2, 1, 1]
    assert (stored(bot), bot.chats()[0]["external_id"]) == ({"Anna": texts}, "2")
    load(bot, page_of(["another Anna"], first=900), "file")
    assert len(bot.chats()) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_chats_whose_messages_share_only_an_id_and_a_second_stay_apart(bot, order):
    for content in [export_of(["for Anna", "more"]), page_of(["for Boris"], title="Boris")][::order]:
        load(bot, content, "file")
    assert stored(bot) == {"Anna": ["for Anna", "more"], "Boris": ["for Boris"]}


def test_a_page_finds_its_chat_though_a_message_was_edited(bot):
    load(bot, export_of(["one  and", "tow"]))
    assert load(bot, page_of(["one and", "two", "three"], title="Renamed"), "file")["messages"] == 1
    assert len(bot.chats()) == 1


def test_a_zip_gives_every_chat_with_its_pages_in_order(bot):
    files = {
        f"Export/chats/chat_1/messages{n if n > 1 else ''}.html": page_of([f"page {n}"], first=n)
        for n in range(11, 0, -1)
    }
    files |= {
        f"Export/chats/chat_{n}/messages.html": page_of([f"gone {n}"], title="Deleted Account", first=100 * n)
        for n in (2, 3)
    }
    files |= {
        "Other/result.json": export_of(["json"], name="Boris", id=7, start=1),
        "Export/export_results.html": b"<html>",
    }
    files |= {
        "__MACOSX/Other/._result.json": b"\0\5",
        "Export/chats/chat_1/files/result.json": b"{",
        "photos/1.jpg": b"\xff",
    }
    assert load(bot, zip_of(files), "export.zip")["messages"] == 14
    state = load(bot, zip_of(files), "export.zip")
    [anna] = [chat for chat in bot.chats() if chat["title"] == "Anna"]
    texts = [one["text"] for one in bot.owner.call("GET", f"chats/{anna['id']}/messages/")["results"]]
    assert (texts, len(bot.chats()), state["chats"], state["messages"]) == (
        [f"page {n}" for n in range(1, 12)],
        4,
        4,
        0,
    )


def encrypted():
    content = bytearray(zip_of({"result.json": export_of(["x"])}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


def swollen():
    content = bytearray(zip_of({"result.json": export_of(["x"])}))
    place = content.index(b"PK\1\2") + 24
    content[place : place + 4] = (2**31 + 1).to_bytes(4, "little")
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (page_of(["one", "two"])[:-60], "file_broken"),
        (page_of(["one"], zone="").replace(b"2023", b"x"), "export_bad_message"),
        (b"<html><body>Hello</body></html>", "export_html"),
        (zip_of({"result.json": export_of(["x"])})[:-30], "file_broken"),
        (zip_of({"a/result.json": export_of(["x"]), "b/result.json": b"{"}), "export_not_json"),
        (zip_of({"photo.jpg": b""}), "archive_empty"),
        (zip_of({"a.json": export_of(["x"]), "b.csv": csv_of(n8n_rows())}), "archive_mixed"),
        (zip_of({"[Content_Types].xml": b""}), "table_workbook"),
        (encrypted(), "file_encrypted"),
        (swollen(), "archive_too_large"),
        (b"Rar!\x1a\7\0", "archive_kind"),
        (bytes(range(256)), "import_kind"),
        (b" \n", "file_empty"),
        (b"[" * 100_000, "file_too_deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_explained_and_refuses_store(bot, content, code):
    state = load(bot, content, "upload")
    catch_up()
    assert (state["status"], state["code"], bot.chats(), stored_files()) == ("failed", code, [], [])
    assert " " in state["error"]
