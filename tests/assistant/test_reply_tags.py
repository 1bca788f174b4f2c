import pytest

from apps.assistant.reply_tags import Tagged, Tags

BOTH = Tags(buttons=True, files=True)
WAYS = [
    "Ready?\n[buttons: Yes | No]",
    "Ready? [Buttons: Yes|No]",
    "Ready?\n\n**[buttons: Yes | No]**",
    "Ready?\n`[[buttons: Yes | No]]`",
    'Ready?\n[кнопки: «Yes» | "No"]',
    "Ready?\n[buttons: [Yes] | [No]]",
    "Ready?\n[buttons: [Yes] [No]]",
    "Ready?\n[buttons: Yes | No",
    "Ready?\n[buttons:\n- Yes\n- No\n]",
    "Ready?\n- [button: Yes]\n- [button: No]",
    "[buttons: Yes | No | Yes | ]\nReady?",
    "Ready?\n[Yes | No]",
    "Ready?\n**Buttons:** Yes | No",
    "Ready?\n[buttons: Yes | No | Perh…",
]


@pytest.mark.parametrize("reply", WAYS)
def test_buttons_are_read_however_a_model_writes_them(reply):
    assert BOTH.read(reply) == Tagged("Ready?", ["Yes", "No"], [])


@pytest.mark.parametrize("reply", [*WAYS, "Ready?\n[file: Price list.pdf]\n[buttons: Yes]", "Ready? [фото: a.jpg]"])
def test_no_draft_shows_a_tag_or_what_it_holds(reply):
    for end in range(len(reply) + 1):
        draft = BOTH.hide(reply[:end])
        assert not any(word in draft for word in ("[", ":", "|", "Ye", "Price", "a.j")), reply[:end]


@pytest.mark.parametrize(
    "reply",
    [
        "See [file: the list](https://example.com/a) and [buttons: how](https://example.com/b).",
        "Use `rows[file: 3]` here.",
        "| a | b |\n|---|---|\n| [1] | 2 |",
        "[a | b]\nis a choice in this grammar.",
        "Buttons: sewn on by hand.",
    ],
)
def test_ordinary_text_is_left_as_it_is(reply):
    assert BOTH.read(reply) == Tagged(reply, [], [])


@pytest.mark.parametrize("earlier", ["[buttons: Done | Later]", "Buttons: Done | Later"])
def test_buttons_from_before_a_tool_call_give_way_to_later_ones(earlier):
    assert BOTH.read(f"Give it now.\n{earlier}\n\nIt is set.").answers == ["Done", "Later"]
    read = BOTH.read(f"Give it now.\n{earlier}\n\nIt is set.\n[buttons: Thanks]\n[buttons: Change it]")
    assert (read.text, read.answers) == ("Give it now.\n\nIt is set.", ["Thanks", "Change it"])


def test_only_the_tags_that_the_model_was_told_of_are_read():
    reply = "Here.\n[file: a.pdf]\n[buttons: Yes]"
    assert Tags(buttons=False, files=False).read(reply).text == reply
    assert Tags(buttons=False, files=True).read(reply) == Tagged("Here.\n[buttons: Yes]", [], ["a.pdf"])


@pytest.mark.parametrize("labels", [[f"Size {number}" for number in range(11)], ["Yes", "No " * 40 + "way"]])
def test_answers_that_do_not_fit_on_buttons_become_a_list(labels):
    read = BOTH.read(f"Which?\n[buttons: {' | '.join(labels)}]")
    assert (read.text.splitlines(), read.answers) == (["Which?", "", *(f"- {label}" for label in labels)], [])
