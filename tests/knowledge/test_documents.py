import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.core.decoding import decode
from apps.core.sandbox import Unreadable, read_in_sandbox
from apps.knowledge.formats.passages import LONGEST, Block, passages_from
from tests.fakes.bucket import Bucket
from tests.fakes.provider import Fail
from tests.fakes.telegram import Refuse
from tests.knowledge.files import locked_pdf, pdf, word, word_table, zipped
from tests.support import catch_up, stored_files, work

CARE = "Прививки\n\nПрививку от бешенства щенку делают в двенадцать недель."
HANDBOOK = pdf(
    [(20, "Handbook"), (14, "Feeding"), (10, "Feed a grown dog twice a day, and give it water at all times.")],
    None,
    [(14, "Shots"), (10, "The rabies shot is due at twelve weeks, and then once a year.")],
)
OLE = b"\xd0\xcf\x11\xe0" + bytes(99)


def passages(bot, name, content):
    document = bot.upload(name, content)
    assert document["status"] == "done", document
    found = bot.owner.call("GET", f"documents/{document['id']}/passages/")["results"]
    return [(passage["heading"], passage["page"], passage["text"]) for passage in found]


def say_file(bot, name, content, **fields):
    return bot.send_file(name, content, **fields).split("\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251", "koi8-r", "cp866"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(encoding, end):
    assert decode(CARE.replace("\n", end).encode(encoding)) == CARE


@pytest.mark.parametrize(
    "text",
    [
        "ЦЕНА 5",
        "СТЕРЕТЬ ЭТОТ ЧАТ СО ВСЕМИ СООБЩЕНИЯМИ И ПАМЯТЬЮ?",
        "да",
        "Wi-Fi пароль: hunter2",
        "1;2;3\nСтрижка;900;—",
        "Услуга;Цена;Скидка\nСтрижка;900;—",
        "Plain words. " * 99 + "Прививку от бешенства делают раз в год. " * 3 + "Plain words. " * 999,
    ],
    ids=range(7),
)
def test_short_or_odd_windows_text_is_read(text):
    assert decode(text.encode("cp1251")) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_is_read_with_its_byte_order_mark_and_refused_without(encoding):
    assert decode(f"\ufeff{CARE}".encode(encoding)) == decode(CARE.encode())
    with pytest.raises(Unreadable, match="file_binary"):
        decode(CARE.encode(encoding))


@pytest.mark.parametrize("text", ["a¿z", "aПривет😀z", "👍👍👍 ±5° → ✓"])
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode()) == text


def test_western_text_and_a_cut_letter_are_not_taken_for_windows_russian():
    assert decode("Café crème, 5 €".encode("cp1252")) == "Café crème, 5 €"
    with pytest.raises(Unreadable, match="file_binary"):
        decode(CARE.encode()[:-2])


def test_pdf_keeps_headings_and_pages_and_counts_its_scans(bot):
    assert [(heading, page, text[:12]) for heading, page, text in passages(bot, "h.PDF", HANDBOOK)] == [
        ("Handbook › Feeding", 1, "Feed a grown"),
        ("Handbook › Shots", 3, "The rabies s"),
    ]
    (document,) = bot.get("documents/")["results"]
    assert (document["pages"], document["scanned_pages"], document["percent"]) == (3, 1, 100)


def test_docx_keeps_headings_tables_pages_and_tracked_text(bot):
    assert passages(bot, "care.Docx", word()) == [("Уход", 1, "Кормите дважды"), ("Уход › Цены", 2, "Стрижка | 900")]


def test_markdown_is_split_at_real_headings(bot):
    text = "---\ntitle: x\n---\nIntro\n\n# Уход *дома*\r\nOne\n```\n# code\n```\n\nShots\n-----\nTwo\n# Empty"
    assert [(heading, text) for heading, _, text in passages(bot, "a.MD", text.encode("utf-16"))] == [
        ("", "---\ntitle: x\n---\nIntro"),
        ("Уход дома", "One\n```\n# code\n```"),
        ("Уход дома › Shots", "Two"),
        ("", "Empty"),
    ]


def test_every_passage_of_a_long_table_names_its_columns(bot):
    rows = [(f"Grooming option number {n}", str(100 + n)) for n in range(90)]
    markdown = "Service | Price\n--|--\n" + "".join(f"{name} | {price}\n" for name, price in rows)
    for name, content in (("a.md", markdown.encode()), ("a.docx", word_table([("Service", "Price"), *rows]))):
        texts = [text for _, _, text in passages(bot, name, content)]
        assert [text.count("Service | Price\n") for text in texts[:3]] == [1, 1, 1]
    assert texts[-1].endswith("Call 555-0100")


def test_a_newer_file_replaces_its_namesake_only_when_asked_and_once_it_is_read(bot, owner):
    def names_after(content, **form):
        owner.browser().post(f"/bots/{bot.id}/documents/", {"file": SimpleUploadedFile("p.txt", content), **form})
        work()
        return [document["size"] for document in bot.get("documents/")["results"]]

    assert [names_after(b"1"), names_after(b"22"), names_after(b"   ", replace="on")] == [[1], [1, 2], [1, 2, 3]]
    assert names_after(b"4444", replace="on") == [4]


def test_only_the_start_of_a_strangers_long_file_is_embedded(bot, model, monkeypatch):
    monkeypatch.setattr("apps.knowledge.models.EMBEDDED_FROM_A_CHAT", 2)
    bot.send_file("a.md", "".join(f"# Part {n}\nText.\n" for n in range(9)).encode())
    assert (len(model.seen("embedding")[0].body["input"]), bot.get("embeddings/")["done"]) == (2, 9)
    assert "a.md" in bot.ask("/memory")


def test_long_paragraphs_are_cut_at_sentences_and_nothing_is_lost():
    text = " ".join(f"Sentence number {n} is here." for n in range(300)) + " " + "x" * 3000
    pieces = [piece.text for piece in passages_from([Block(text)])]
    assert max(map(len, pieces)) <= LONGEST
    assert (pieces[0][-5:], "".join("".join(pieces).split())) == ("here.", text.replace(" ", ""))


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.pdf", lambda: pdf(None), "file_scanned"),
        ("a.pdf", locked_pdf, "file_encrypted"),
        ("a.pdf", lambda: HANDBOOK[:200], "file_broken"),
        ("a.pdf", lambda: pdf(*[None] * 2001), "file_too_long"),
        ("a.docx", lambda: OLE + "EncryptedPackage".encode("utf-16-le"), "file_encrypted"),
        ("a.docx", lambda: OLE, "file_old_word"),
        ("a.docx", lambda: word()[:999], "file_broken"),
        ("a.docx", lambda: zipped("word/document.xml", bytes(201 << 20)), "file_too_complex"),
        ("a", lambda: zipped("b", "c"), "file_kind"),
        ("a.txt", lambda: bytes(range(256)) * 9, "file_binary"),
        ("a.md", lambda: b"# " + b"x" * 199 + b"\n## b\nq\n## c\nq" * 21_000, "file_too_long"),
        ("a.txt", lambda: b"{\\rtf1 hello}", "file_kind"),
        ("a.txt", lambda: b"", "file_empty"),
    ],
)
def test_an_unreadable_file_is_explained_and_not_kept(bot, name, content, code):
    document = bot.upload(name, content())
    catch_up()
    assert (document["status"], document["code"], stored_files()) == ("failed", code, [])
    assert document["error"].endswith(".")


@pytest.mark.parametrize(
    ("name", "size", "status", "words"),
    [("a.txt", (20 << 20) + 1, 413, "20 MB"), ("a.txt", 30 << 20, 413, "20 MB"), ("a.pptx", 1, 400, "Only PDF")],
)
def test_what_cannot_be_read_is_refused_at_once(bot, name, size, status, words):
    refused = bot.post_file("documents", name, b"a" * size)
    assert (refused.status_code, words in refused.json()["detail"], stored_files()) == (status, True, [])


@pytest.mark.parametrize("kind", ["greedy", "slow"])
def test_a_reader_is_held_to_its_time_and_memory(kind, monkeypatch, settings):
    monkeypatch.setenv("PYTHONPATH", str(settings.BASE_DIR))
    with pytest.raises(Unreadable, match="file_too_complex"):
        list(read_in_sandbox("tests.knowledge.readers.endless", kind, seconds=2))


def test_a_reply_gets_the_right_passages_with_their_place(bot, model):
    bot.upload("Handbook.pdf", HANDBOOK)
    bot.upload("Other.md", "".join(f"# Bed {n}\nWater it.\n" for n in range(20)).encode())
    bot.ask("When are rabies shots given?")
    system = model.seen("reply")[-1].system
    assert "[Handbook.pdf, page 3, Handbook › Shots]\nThe rabies shot" in system
    assert system.count("<passage>") <= 4
    trace = bot.owner.call("GET", f"messages/{bot.messages()[-1]['id']}/trace/")
    assert ("Handbook.pdf", 3) in [(passage["document"], passage["page"]) for passage in trace["passages"]]


def test_passages_give_way_when_the_window_overflows(bot, model):
    bot.upload("Handbook.pdf", HANDBOOK)
    model.always("reply", lambda call: Fail(400, {"code": "context_length"}) if "rabies" in call.system else None)
    assert bot.ask("hi") == "re: hi"


def test_a_file_is_stored_once_downloaded_whole_and_deleted_with_its_document(bot, owner):
    document = bot.upload('Уход "1".txt', CARE.encode())
    assert bot.upload("again.txt", CARE.encode())["id"] == document["id"]
    catch_up()
    assert stored_files() == [CARE.encode()]
    got = owner.api("GET", f"documents/{document['id']}/file/")
    assert (got.getvalue(), got["Content-Type"]) == (CARE.encode(), "application/octet-stream")
    assert got["Content-Disposition"].startswith("attachment; filename*=utf-8''%D0%A3")
    owner.set_plan("free")
    assert bot.post_file("documents", "b.txt", b"b").json()["code"] == "plus_required"
    owner.call("DELETE", f"documents/{document['id']}/")
    catch_up()
    assert stored_files() == []


def test_files_can_live_in_a_bucket(bot, owner, settings):
    bucket = Bucket()
    settings.S3 = {"bucket_name": "b", "access_key": "k", "secret_key": "s", "endpoint_url": bucket.url}
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "apps.core.s3.Bucket", "OPTIONS": settings.S3}}
    document = bot.upload("a.txt", CARE.encode())
    assert (document["status"], list(bucket.files.values()), stored_files()) == ("done", [CARE.encode()], [])
    assert owner.api("GET", f"documents/{document['id']}/file/").getvalue() == CARE.encode()
    bucket.down = True
    assert bot.post_file("documents", "b.txt", b"b").status_code == 503
    owner.call("DELETE", f"bots/{bot.id}/")
    catch_up()
    bucket.down = False
    catch_up()
    assert bucket.files == {}


def test_the_admin_takes_the_good_files_and_names_the_bad(bot, owner):
    files = [SimpleUploadedFile("a.exe", b"x"), SimpleUploadedFile("b.txt", b"x")]
    page = owner.browser().post(f"/bots/{bot.id}/documents/", {"file": files}, follow=True).text
    assert ("a.exe: Only PDF" in page, "<progress" in page, "b.txt" in page) == (True, True, True)


def test_a_file_in_a_chat_is_acknowledged_and_stays_there(bot, model):
    assert say_file(bot, "Handbook.pdf", HANDBOOK) == [
        "I have read “Handbook.pdf”. Ask me about it. I had to skip 1 of its 3 pages, because I cannot read scans."
    ]
    bot.ask("rabies?")
    assert "twelve weeks" in model.seen("reply")[-1].system
    assert model.seen("reply")[-1].dialog[-1]["content"] == "[document: Handbook.pdf]\n\nrabies?"
    bot.ask("rabies?", chat=2)
    assert "twelve weeks" not in model.seen("reply")[-1].text


def test_a_caption_is_answered_from_the_start_of_its_file(bot, model, settings):
    settings.EMBEDDING_MODEL = "none"
    long = "".join(f"# Part {n}\nText {n}.\n" for n in range(20)).encode()
    assert [text[:11] for text in say_file(bot, "a.md", long, caption="Summarise")] == ["I have read", "re: [docume"]
    assert "Text 0." in model.seen("reply")[-1].system


def test_a_chat_is_told_why_its_file_was_not_read(bot, owner):
    bot.change(language="ru")
    assert "распознавание текста" in say_file(bot, "scan.pdf", pdf(None))[0]
    bot.change(language="en")
    assert "Only PDF" in say_file(bot, "a.zip", b"x")[0]
    assert "20 MB" in say_file(bot, "a.pdf", bytes(21 << 20))[0]
    assert "20 MB" in bot.ask(document={"file_id": bot.account.attach(bytes(21 << 20))["file_id"]})
    assert "could not fetch" in bot.ask(document={"file_id": "unknown"})
    owner.set_plan("free")
    assert "is off for this bot" in say_file(bot, "a.txt", b"x")[0]


def test_a_download_is_tried_again(bot):
    bot.account.script["getFile"].extend([Refuse(502), Refuse(429, parameters={"retry_after": 1})])
    bot.write(document=bot.account.attach(b"x", file_name="a.txt"))
    work(retries=4)
    assert bot.account.texts() == ["I have read “a.txt”. Ask me about it."]
