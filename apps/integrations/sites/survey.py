from dataclasses import dataclass, field


@dataclass
class Survey:
    """What the sandbox has found in a downloaded page or file."""

    name: str = ""
    cause: str = ""  # Why it is not worth keeping.
    text: str | None = None  # What to store, if not the download as it is.
    digest: str = ""  # Of all that it says.
    own_digest: str = ""  # Without the repeated menus.
    length: int = 0
    links: list[str] = field(default_factory=list)
    has_links: bool = False
    canonical: str | None = None
    redirect: str | None = None
    menus: list[str] = field(default_factory=list)
    is_file: bool = False
