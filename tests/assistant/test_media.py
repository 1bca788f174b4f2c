import base64
import json

import pytest

from tests.fakes.provider import Fail
from tests.support import rule_from, tables_holding, work

GROUP = -100


def voice(bot, kind="voice", **fields):
    return {kind: bot.account.attach(b"sound", duration=3, **fields)}


def photo(bot, content=b"image"):
    sizes = ((b"small", 90), (content, 1280), (b"huge", 2560))
    return {"photo": [bot.account.attach(size, width=side, height=side) for size, side in sizes]}


def album(bot, caption, **where):
    group = bot.account.update()["update_id"]
    for number in range(3):
        bot.write(**photo(bot), media_group_id=group, **({"caption": caption} if number == 1 else {}), **where)
    work(retries=1)


@pytest.mark.parametrize(
    ("kind", "fields", "name"),
    [
        ("voice", {"mime_type": "audio/ogg"}, "sound.ogg"),
        ("audio", {"mime_type": "audio/mpeg", "file_name": "a.mp3"}, "sound.mp3"),
        ("audio", {"file_name": "a.OGA"}, "sound.ogg"),
        ("video_note", {}, "sound.mp4"),
        ("document", {"mime_type": "audio/x-wav"}, "sound.wav"),
    ],
)
def test_a_recording_is_answered_as_text_on_any_plan(bot, owner, model, kind, fields, name):
    owner.set_plan("free")
    model.next("transcription", "how much food")
    assert bot.ask(**voice(bot, kind, **fields)).endswith("] how much food")
    assert model.calls[0].body == {"model": "gpt-transcribe", "file": (name, b"sound")}
    assert bot.search("food", role="user") == ["how much food"]
    usage = {row["purpose"]: row["input_tokens"] for row in owner.call("GET", "usage/")["results"]}
    assert usage["transcription"] == 300


def test_a_transcript_reaches_memory_and_survives_a_retry_and_an_edit(bot, model):
    model.next("transcription", "he ate fish")
    model.next("reply", Fail(500))
    update = bot.write(**voice(bot))
    work(retries=1)
    bot.deliver(bot.account.edit(update, ""))
    assert (len(model.seen("transcription")), bot.messages()[0]["text"]) == (1, "he ate fish")
    assert "[voice] he ate fish" in model.seen("memory")[0].last


def test_a_spoken_remark_makes_a_rule_but_a_forwarded_one_or_a_command_does_nothing(bot, model):
    model.next("transcription", "Запомни, в граммах", "Запомни, в унциях", "/forget all")
    model.always("rule", rule_from("Units", "Use grams."))
    assert bot.ask(**voice(bot)).startswith("I have saved")
    assert bot.ask(**voice(bot), forward_origin={"type": "hidden_user"}).startswith(
        "re: [forwarded, written on an unknown day] [voice]"
    )
    assert bot.ask(**voice(bot)) == "re: [voice] /forget all"


@pytest.mark.parametrize(
    ("answer", "words", "problems"),
    [
        (Fail(404), "speech recognition is not available", ["no_transcription"]),
        (Fail(501), "speech recognition is not available", ["no_transcription"]),
        (Fail(400), "could not transcribe", ["model_rejected"]),
        ("  ", "heard no words", []),
    ],
)
def test_a_recording_that_cannot_be_heard_gets_one_clear_notice(bot, model, answer, words, problems):
    model.always("transcription", answer)
    assert words in bot.ask(**voice(bot))
    assert (len(bot.account.sent), bot.problems(), bot.ask("hi")[-2:]) == (1, problems, "hi")


def test_transcription_can_be_switched_off(bot, model, settings):
    settings.TRANSCRIPTION_MODEL = "none"
    assert ("not available" in bot.ask(**voice(bot)), model.calls) == (True, [])


def test_a_failed_recording_does_not_cost_its_neighbours_their_answer(bot, model):
    model.always("transcription", Fail(404))
    bot.write("before")
    bot.write(**voice(bot))
    work()
    assert [text[:10] for text in bot.account.texts()] == ["I cannot l", "re: before"]


def test_nothing_is_fetched_past_a_limit_or_for_group_chatter(bot, model, settings):
    bot.ask(**voice(bot), chat=GROUP)
    bot.change(daily_cap=1)
    bot.ask("hi")
    assert "today's limit" in bot.ask(**voice(bot))
    assert bot.account.called("getFile") == []


def test_a_photo_goes_as_data_and_leaves_a_searchable_description(bot, model):
    model.next("photos", "A beagle on a sofa")
    assert bot.ask(**photo(bot)) == "re: [photo: A beagle on a sofa]"
    assert model.seen("reply")[0].images == [f"data:image/jpeg;base64,{base64.b64encode(b'image').decode()}"]
    bot.ask("who is that?")
    assert (model.seen("reply")[1].images, "[photo: A beagle on a sofa]" in model.seen("reply")[1].text) == ([], True)
    assert bot.in_chat("GET", "search/?q=beagles&role=user")["results"][0]["description"] == "A beagle on a sofa"
    assert bot.account.token.partition(":")[2] not in json.dumps([call.body for call in model.calls])


@pytest.mark.parametrize("chat", [1, GROUP])
def test_an_album_is_one_turn(bot, model, chat):
    model.next("photos", "1. a dog\n2. a cat\n\n3. a hen")
    album(bot, f"{bot.mention} who?", chat=chat)
    assert (len(bot.account.sent), [len(call.images) for call in model.seen("reply")]) == (1, [3])
    assert [message["description"] for message in bot.messages(chat)] == ["a dog", "a cat", "a hen", ""]


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, {"message": "unknown variant `image_url`, expected `text`"}),
        Fail(404, {"message": "No endpoints found that support image input"}),
        Fail(500, {"message": "image input is not supported - hint: provide the mmproj"}),
        Fail(400, {"message": "content must be a string"}),
    ],
)
def test_a_model_without_vision_leads_to_a_notice_and_the_caption_is_still_answered(bot, model, refusal):
    model.always("photos", refusal)
    assert bot.ask(**photo(bot)).startswith("I cannot see this image")
    album(bot, "who?")
    assert [text[:8] for text in bot.account.texts()] == ["I cannot", "I cannot", "re: [pho"]
    assert (model.seen("reply")[0].images, bot.problems()) == ([], ["model_blind"])


def test_an_image_sent_as_a_file_is_seen_and_a_video_is_explained(bot, model):
    bot.ask(document=bot.account.attach(b"png", file_name="a.png", mime_type="image/png"))
    assert model.seen("reply")[0].images[0].startswith("data:image/png;")
    assert "cannot open this kind" in bot.ask(video=bot.account.attach(b"x"))
    assert "cannot open this kind" in bot.ask(photo="nonsense")


def test_no_turn_takes_more_than_an_albums_photos(bot, model):
    for _ in range(12):
        bot.write(**photo(bot))
    work()
    assert [len(call.images) for call in model.seen("reply")] == [10, 2]


def test_an_album_does_not_pass_the_daily_cap(bot, model):
    bot.change(daily_cap=1)
    bot.ask(f"{bot.mention} hi", chat=GROUP)
    for _ in range(2):
        album(bot, bot.mention, chat=GROUP)
    assert (model.seen("photos"), [text[:5] for text in bot.account.texts(GROUP)]) == ([], ["re: P", "Sorry"])


def test_a_very_long_recording_is_refused_unheard(bot, model):
    assert ("30 minutes" in bot.ask(voice=bot.account.attach(b"x", duration=1801)), model.calls) == (True, [])


@pytest.mark.parametrize("delivered", [True, False], ids=["seen", "hidden by privacy mode"])
def test_replying_to_an_attachment_shows_it_to_the_bot_and_it_stays_its_senders(bot, model, delivered):
    model.always("transcription", "Remember: Zanzibar")
    model.always("photos", "Zanzibar beach")
    model.always("reply", "Noted.")
    file = {"document": bot.account.attach(b"Menu of Zanzibar", file_name="menu.txt")}
    for fields, images in ((voice(bot), 0), (photo(bot), 1), (file, 0)):
        update = bot.account.update(chat=GROUP, user=7, **fields)
        assert not delivered or bot.deliver(update) == 200
        assert bot.ask(f"{bot.mention} what?", chat=GROUP, user=8, reply_to_message=update["message"]) == "Noted."
        call = model.seen("reply")[-1]
        quoted = call.system if fields is file else call.last.partition("> Person7")[2]
        assert ("Zanzibar" in quoted, len(call.images)) == (True, images)
    assert (model.seen("rule"), len(bot.messages(GROUP))) == ([], 9)
    bot.ask("/forget all", chat=GROUP, user=7)
    assert tables_holding("Zanzibar") == []


def test_replying_to_a_forgotten_photo_does_not_bring_it_back(bot, model):
    model.next("photos", "Zanzibar beach")
    update = bot.write(**photo(bot))
    work()
    bot.ask("/forget Zanzibar")
    assert (bot.ask("what?", reply_to_message=update["message"]), model.seen("reply")[-1].images) == ("re: what?", [])
