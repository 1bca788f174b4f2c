"""What a question's wording says about the kind of message that answers it."""

import re

from apps.core.text import fold_case

# These are terms, written out so that importing them does not load the Russian dictionary.
_TALK = """
say tell talk discuss write ask happen remind show messag chat convers mention
сказа говор рассказа рассказыва обсужда обсуд писа написа спрашива спрос случ произойт происход напомн показа сообщен
разговор разговарива дела
"""
_ASKING = """
mani much long often total altogeth number time ago current now still recent previous earlier rememb recal
suggest recommend advis
скольк част долг раз сумм ит назад сейчас тепер недавн ран помн вспомн советова посоветова рекомендова
порекомендова
"""
TALK = frozenset(_TALK.split())  # The words of "what did we talk about yesterday?"
FRAMING = TALK | frozenset(_ASKING.split())  # Words that phrase a question but are seldom in its answer.

_ABOUT_THE_BOT = re.compile(
    r"""
      \byou(?:['’]ve|['’]d|\ have|\ had)?\ (?:\w+\ )?(?:said|told|wrote|gave|made|(?!need\b)\w{3,}ed)\b
    | \b(?:did|have|had)\ you\b
    | \byour\ (?:\w+\ )?(?:advice|answer|reply|list|plan|recipe|idea|tip|suggestion|recommendation)s?\b
    | \b(?:our|previous|earlier|last)\ (?:\w+\ )?(?:conversation|chat|discussion)\b
    | \bwe\ (?:\w+\ )?(?:discussed|talked)\b
    | \bты\ (?:(?!я\b)\w+\ ){0,3}\w+[аеиыя]ла?\b
    | \bвы\ (?:(?!мы\b)\w+\ ){0,3}\w+[аеиыя]ли\b
    | \b(?:тво|ваш)\w*\ (?:\w+\ )?(?:совет|ответ|спис|план|рецепт|иде|рекомендаци)
    | \bмы\ (?:\w+\ ){0,3}обсуждали\b
    """,
    re.VERBOSE,
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|mine|we|our|я|меня|мы|нас|мо(?:й|я|е|и|ю|ей|его|ему|ем|им|их)|наш\w{0,3})\b")


def is_about_the_bots_words(text: str) -> bool:
    """Whether the text asks what the bot said: "what did you recommend?", but not "can you recommend one?"."""
    return bool(_ABOUT_THE_BOT.search(" ".join(fold_case(text).split())))


def is_in_the_first_person(text: str) -> bool:
    return bool(_FIRST_PERSON.search(fold_case(text)))
