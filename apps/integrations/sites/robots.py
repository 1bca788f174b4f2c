"""What a site's robots.txt allows, by RFC 9309."""

import functools
import re
from uuid import UUID

from protego import Protego

from apps.core.text import clean_text
from apps.integrations.outbound import client
from apps.integrations.outbound.errors import OutboundError

NAME = client.USER_AGENT.lower()
PARSED = 500 * 1024
REDIRECTS = 5
LONGEST_DELAY = 24 * 3600

_AGENT = re.compile(r"\s*user[-\s]*agent[:\s]*([a-z_-]+|\*|)")


def fetch_robots(workspace_id: UUID, origin: str) -> str:
    """A missing file allows everything. One that cannot be had allows nothing, and raises OutboundError."""
    try:
        answer = client.fetch(workspace_id, "GET", f"{origin}/robots.txt", most=10 * PARSED, redirects=REDIRECTS)
    except OutboundError as error:
        if error.cause == "server_redirects":
            return ""
        raise
    if answer.status_code == 429 or answer.status_code >= 500:
        raise OutboundError("site_robots_down")
    text = answer.content[:PARSED].decode("utf-8-sig", "replace") if answer.is_success else ""
    return "\n".join(map(_with_few_agents, clean_text(text).splitlines()))


def allows(robots: str, address: str) -> bool:
    return _parsed(robots).can_fetch(address, NAME)


def delay_in(robots: str) -> float:
    return min(_parsed(robots).crawl_delay(NAME) or 0, LONGEST_DELAY)


def sitemaps_in(robots: str) -> list[str]:
    return list(_parsed(robots).sitemaps)


@functools.lru_cache(maxsize=8)
def _parsed(robots: str) -> Protego:
    return Protego.parse(robots)


def _with_few_agents(line: str) -> str:
    """All other robots get one name. The parser copies each rule for each name, which thousands make take minutes."""
    if agent := _AGENT.match(line.lower()):
        return f"User-agent: {agent[1] if agent[1] in (NAME, '*') else 'other'}"
    return line
