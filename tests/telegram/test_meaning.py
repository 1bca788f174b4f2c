"""What the model writes is what the person reads, in Telegram and in the web admin."""

import html
import re
import unicodedata
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.dashboard.markdown import as_html, as_in_a_chat
from apps.telegram.rendering import LONGEST_PART, MOST_ENTITIES, render
from tests.fakes.telegram import Refuse, utf16

URL = "https://vet.example/book_a_visit?pet=1&day=2"

MONEY = [
    *("Basic is $5 and Pro is $12.", "Обычно 100$-200$ за визит.", "US$5 or US$7", "$ 5 – $ 7", "$5-$10", "$5/$10"),
    *("5 $ и 10 $", "$5 or 6$", "$5-10$", "$$ or $$$", "$, $$, $$$", "($) and ($)", "5 $ x 2 = 10 $", "$5+$3=$8"),
    *("от $5 до 10$", "$5 per m^2 or 6$", "$5,$6", "$.50 and $.75", "$5 (4$ net)", "-$5 and +$3", "R$ 5,00 e R$ 7"),
    *("$5 & 10$", "$5 x 3 = 15$", "$20/h or 160$/day"),
    *("$/kg or 5$", "$HOME/$USER and $PATH:$X", "${A}${B}", "echo $a$b $1 $2 $$", "$A$1:$B$2", "$x = $y + $z;"),
]
SIGNS = [
    *("2*3*4", "x**2 + y**2", "a*b*c", "snake_case_name in __init__.py", "<b>hi</b> <std::vector> <a@b.co>"),
    *(
        "https://a.example/_x_/a_b_?q=*a*&copy;=1",
        "_a_b@x.example or c_@y.example",
        "~5 to ~7",
        "a || b || c",
        "a||b||c",
    ),
    *(
        "||v||",
        "#1",
        "src/**/*.py and *.txt",
        "1234 **** **** 5678",
        "a[i](x) f[0]()",
        "x[^1]",
        "¯\\_(ツ)_/¯",
        "+7 999",
    ),
    *(r"C:\Users\_x\*.txt", r"\\server\share\.git", r"\d+\.\d+"),
]
LINES = ["> 5 kg", ">= 5\n>10", ">>> 1", "# of dogs: 5", "+ 7 999", "- 5", "+ cheap\n\n- slow", "a\n=\nb", "007. x"]
LINES += ["2. a\n5. b\n9. c", "3) a\n3) b", f'See [this][1].\n\n[1]: {URL} "Title"', "[^1]: note", "[Note]: this"]


def shown(markdown):
    return "\n".join(part.text for part in render(markdown))


def links(markdown):
    return [entity["url"] for part in render(markdown) for entity in part.entities if "url" in entity]


def words_of(page):
    return html.unescape(re.sub('<li data-marker="(.*?)">|<[^>]*>', r"\1", page))


@pytest.mark.parametrize("text", MONEY + SIGNS + LINES)
def test_what_is_no_markup_arrives_as_written(text):
    assert shown(text) == words_of(as_in_a_chat(text)) == text


@pytest.mark.parametrize("text", MONEY + SIGNS)
def test_it_does_so_inside_markup_too(text):
    assert shown(f"- **Note: {text} here**") == f"• Note: {text} here"
    assert words_of(as_html(f"## Note: {text}")) == f"Note: {text}"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (r"Give $\ge 180$ ml, \(\frac{a}{2} \times 3\).", "Give ≥ 180 ml, a/2 × 3."),
        (r"\(2^{10}\), $2^10$, $10^{-3}$, $x_1$, $a_{n+1}$, $x_{max}$", "2¹⁰, 2¹⁰, 10⁻³, x₁, aₙ₊₁, x_(max)"),
        (r"$e^{x+1}y$, $e^xy$, $2^{0.5}$, ${a+b}^2$", "e^(x+1)y, e^x y, 2^(0.5), (a+b)²"),
        (r"$$x = \frac{-b \pm \sqrt{b^2-4ac}}{2a}$$", "x = (-b ± √(b²-4ac))/(2a)"),
        (r"$2\frac{1}{2}$, $\frac12x$, $\frac{\frac{a}{b}}{c}$, $1/\frac{a}{b}$", "2 1/2, (1/2)x, (a/b)/c, 1/(a/b)"),
        (r"$\frac{a}{b}^2$, $\sqrt{2}x$, $2\sqrt[3]{27}$, ${a+b \over 2}$", "(a/b)², (√2)x, 2(³√27), (a+b)/2"),
        (r"\[ \text{Доза} = \frac{5\,\text{мг}}{\text{кг}} \cdot 1{,}5 \]", "Доза = 5 мг/кг · 1,5"),
        (r"$a \ne b$, $c \not= d$, $50% + 5\%$, $\foo{a}{b+1}$", "a ≠ b, c ≠ d, 50% + 5%, foo(a)(b+1)"),
        (r"H$_2$O at 20$^\circ$C, the $n$th, $5$, $E = mc^2$", "H₂O at 20°C, the nth, 5, E = mc²"),
        (r"$5 buys $\frac{1}{2}$ kg; $\$5 + \$3$; \$7", "$5 buys 1/2 kg; $5 + $3; $7"),
        (r"$$\begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}$$", "[1, 2; 3, 4]"),
        ("So:\n$$\na\n- b\n\n+ c\n$$", "So:\n\na - b + c"),
        ("\\[\n\\begin{aligned}\na &= 1 \\\\\nb &= 2\n\\end{aligned}\n\\]", "a = 1\nb = 2"),
        (r"5 \times 3 = \boxed{15} \[1\] \(see above\)", "5 × 3 = 15 [1] (see above)"),
        (r"Type `$\frac{a}{b}$`", r"Type $\frac{a}{b}$"),
    ],
)
def test_formula_is_readable_and_means_the_same(written, read):
    assert shown(written) == read


@pytest.mark.parametrize(
    ("written", "read", "linked"),
    [
        (f'[book]({URL} "Open till 9")', "book (Open till 9)", [URL]),
        (f"![a map]({URL}) ![]({URL})", f"a map {URL}", [URL]),
        (f"[![logo](https://a.example/i)]({URL})", "logo (https://a.example/i)", [URL]),
        ("[site](www.vet.example)", "site", ["https://www.vet.example"]),
        ("[call](tel:+1555) [a@b.example](mailto:a@b.example)", "call (+1555) a@b.example", []),
        ("[app](http://localhost:80) [file](/tmp/a.md)", "app (http://localhost:80) file (/tmp/a.md)", []),
    ],
)
def test_address_is_a_link_or_is_shown(written, read, linked):
    assert (shown(written), links(written)) == (read, linked)


def test_refused_formatting_leaves_addresses_and_what_is_struck_out(bot, model):
    bot.account.script["sendMessage"].append(Refuse(400, "Bad Request: ENTITIES_TOO_LONG"))
    model.next("reply", f"🐶 ~~$10~~ $5, [book]({URL}) **now**")
    assert bot.ask("price?") == f"🐶 ~~$10~~ $5, book ({URL}) now"


def test_narrow_table_is_a_grid_with_every_cell():
    (part,) = render("| Dog | mg |\n|---|--:|\n| Rex | |\n| `a|b` | $|x|$ | 7 |\nThat is all.")
    assert part.text == "Dog | mg\nRex |\na|b | |x| | 7\n\nThat is all."
    assert [entity["type"] for entity in part.entities] == ["pre"]


def test_wide_table_has_each_cell_under_its_heading():
    table = (
        f"| Clinic | Price | Booking |\n|-|-|-|\n| Paws and Claws | $5<br>$7 | [book here]({URL}) |\n| Max | 6$ | no |"
    )
    assert (
        shown(table)
        == "Clinic: Paws and Claws\nPrice: $5; $7\nBooking: book here\n\nClinic: Max\nPrice: 6$\nBooking: no"
    )
    assert links(table) == [URL]


@pytest.mark.parametrize(
    "table",
    [
        "| Item | Notes |\n|-|-|\n| Diet | " + "long words " * 40 + "|\n" + "| Food | ok |\n" * 40,
        "| " + "long heading " * 30 + "| b | c |\n|-|-|-|\n| " + "x" * 40 + " | 2 | 3 |\n" + "|1|2|3|\n" * 70,
        "|a" * 120 + "|\n" + "|-" * 120 + "|\n" + "|1|\n" * 120,
    ],
    ids=["long cell", "long heading", "short rows"],
)
def test_table_stays_in_proportion(table):
    (part,) = render(table)
    assert len(part.text) < 2 * len(table)


def test_real_markup_still_formats():
    (part,) = render("# A\n> b _c_\n\n~~d~~ ||secret|| **Wi**-Fi\n```py\ne\n```\n- [x] f\n  - g")
    assert part.text == "A\n\nb c\n\nd secret Wi-Fi\n\ne\n\n• ☑ f\n   • g"
    kinds = ["bold", "blockquote", "italic", "strikethrough", "spoiler", "bold", "pre"]
    assert [entity["type"] for entity in part.entities] == kinds


def test_nothing_is_lost_in_deep_nesting_or_after_a_fence():
    assert shown("> - " * 30 + "deep").endswith("deep")
    assert shown("```give 5 ml\nnow\n```") == "give 5 ml\nnow"


def test_web_admin_shows_a_reply_as_telegram_does(bot, owner, model):
    model.next("reply", f"2. **$\\frac{{1}}{{2}}$ [<i>]({URL})**\n5. [x](javascript:alert(1))")
    bot.ask("dose?")
    page = owner.browser().get(f"/chats/{bot.chat()['id']}/").text
    assert f'2. <strong>1/2 <a href="{html.escape(URL)}"' in page
    assert "&lt;i&gt;</a></strong>\n5. x (javascript:alert(1))" in page


# Each generated piece is what the model writes, and the words, signs and addresses that the person must find.

NUMBERS = st.integers(0, 99_999)
WORDS = st.sampled_from(["dose", "Привет", "таблетка", "naïve", "😀", "犬", "50%", "1,5", "±2", "x" * 70])
ADDRESSES = st.builds("https://vet.example/a_{}/_b_?q={}".format, NUMBERS, st.sampled_from(["1", "y" * 900]))
PLAIN = (WORDS | NUMBERS.map(str) | ADDRESSES | st.sampled_from(MONEY + SIGNS)).map(lambda text: (text, text.split()))
FORMULAS = st.builds(
    lambda form, a, b: (form[0].format(a, b), [form[1].format(a, b)]),
    st.sampled_from([(r"$\frac{{{}}}{{{}}}$", "{}/{}"), (r"\({}+\sqrt{{{}}}\)", "{}+√{}"), (r"$${}\%={}$$", "{}%={}")]),
    NUMBERS,
    NUMBERS,
)
MARKED = st.builds(
    lambda mark, word: (f"{mark}a {word} z{mark}", [word]), st.sampled_from(["**", "*", "~~", "`"]), WORDS
)
LINKS = st.builds(
    lambda form, word, address: (form.format(word, address), [word, address]),
    st.sampled_from(["[{}]({})", "![{}]({})", '[see]({1} "{0}")']),
    WORDS,
    ADDRESSES | st.just("http://localhost/a"),
)


def put_together(pieces, glue, form="{}"):
    return form.format(glue.join(text for text, _ in pieces)), [one for _, wanted in pieces for one in wanted]


def several(pieces, glue, form="{}", most=6):
    return st.lists(pieces, min_size=1, max_size=most).map(lambda some: put_together(some, glue, form))


INLINE = PLAIN | FORMULAS | MARKED | LINKS
LINE = several(INLINE, " and then ", "so {} too")
ITEM = st.builds(
    lambda n, end, line: (f"{n}{end} {line[0]}", [f"{n}{end}", *line[1]]), NUMBERS, st.sampled_from(".)"), LINE
)
ROW = several(INLINE.filter(lambda piece: "|" not in piece[0]), " | ", "| {} |")
BLOCK = st.one_of(
    *(several(LINE, "\n"), several(LINE, "\n- ", "- {}"), several(LINE, "\n> ", "> {}"), several(LINE, "", "## {}", 1)),
    *(several(ITEM, "\n\n"), several(PLAIN, "\n", "```\n{}\n```")),
    st.builds(lambda head, rows: put_together([head, ("|---|---|", []), rows], "\n"), ROW, several(ROW, "\n")),
)


def assert_within_limits(parts):
    for part in parts:
        assert 0 < utf16(part.text) <= utf16(part.plain) <= LONGEST_PART
        assert len(part.entities) <= MOST_ENTITIES
        assert all(0 <= one["offset"] < one["offset"] + one["length"] <= utf16(part.text) for one in part.entities)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(several(BLOCK, "\n\n"), st.sampled_from([1, 1, 12]))
def test_every_digit_sign_word_and_address_survives_in_proportion(reply, times):
    markdown, wanted = put_together([reply] * times, "\n\n")
    parts = render(markdown)
    assert_within_limits(parts)
    read = "\n".join(part.plain for part in parts)
    assert not [one for one, count in Counter(wanted).items() if read.count(one) < count]
    assert len(read) <= 2 * len(markdown) + 100 * times
    assert len(parts) <= 1 + utf16(read) // (LONGEST_PART // 3) + sum(len(part.entities) for part in parts) // 50


SOUP = [
    *"*_`~|$[]()<>#\\\n -+!{}^",
    "```",
    "$$",
    "||",
    "**",
    "\n\n",
    "|-|\n",
    "- ",
    "> ",
    "](http://a.example)",
    "    ",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(st.lists(st.sampled_from([*SOUP, "7", "4. ", " я ", " 😀"]), max_size=40).map("".join))
def test_broken_markup_loses_no_digit_or_word(markdown):
    assert_within_limits(parts := render(markdown))
    read = "".join(part.plain for part in parts)
    for text in (read, words_of(as_in_a_chat(markdown)), words_of(as_html(markdown))):
        assert not Counter(re.findall("[74я😀]", markdown)) - Counter(unicodedata.normalize("NFKC", text))
    assert len(read) <= 3 * len(markdown)
