"""Telling by its words that a page is not the real one, though its server answered 200."""

import re

SHORT = 600  # Characters. A longer page is about captchas or outages, and is not one.
VERY_SHORT = 200

_BARRIER = re.compile(
    r"(verify(ing)?|confirm|prove)( that)? you(['’]re| are) (a |not a )?(human|robot|bot)|are you (a )?(human|robot)"
    r"|checking (your browser|if the site connection)|(complete|solve) the (captcha|security check)"
    r"|enable javascript and cookies|unusual traffic"
    r"|(site|we|store|shop)( is| are|['’]re)? (currently |temporarily )?(under(going)?|down for) (\w+ )?maintenance"
    r"|unavailable for scheduled maintenance|site is temporarily unavailable|error establishing a database"
    r"|вы не робот|что вы человек|проверка (вашего )?браузера|проверяем ваш браузер"
    r"|сайте? (временно недоступен|(ведутся|проводятся) технические работы|на (техническом )?обслуживании)",
    re.IGNORECASE,
)
_BARRIER_TITLE = re.compile(
    r"(just a moment|one moment, please|attention required|access denied|ddos-guard|captcha|security check|один момент"
    r"|(50\d )?(service (temporarily )?unavailable|bad gateway)|under maintenance|технические работы)\W*(cloudflare)?",
    re.IGNORECASE,
)
_MISSING_TITLE = re.compile(
    r"((error |ошибка )?404\W*)?(page not found|not found|страница не найдена)( [|–—-] .*)?|(error |ошибка )?404",
    re.IGNORECASE,
)
_AWAITS_SCRIPTS = re.compile(r"(enable|requires?|turn on|without|включите)\W+javascript|^(loading|загрузка)\W*$", re.I)


def cause_in(title: str, text: str, *, has_scripts: bool) -> str:
    """A key of `bots.causes.EXPLANATIONS`, or "" for a real page. `text` is without the title and repeated menus."""
    if len(text) < SHORT and (_BARRIER.search(f"{title} {text}") or _BARRIER_TITLE.fullmatch(title)):
        return "page_barrier"
    if len(text) < SHORT and _MISSING_TITLE.fullmatch(title):
        return "page_missing"
    if not text:
        return "page_scripts" if has_scripts else "page_empty"
    return "page_scripts" if has_scripts and len(text) < VERY_SHORT and _AWAITS_SCRIPTS.search(text) else ""
