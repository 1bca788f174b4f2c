class Refusal(Exception):
    """A request that a service turns down, in words fit to show to whoever made it."""

    code = "invalid"

    def __init__(self, detail: str, *, field: str = "", code: str = "") -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field
        self.code = code or self.code


class Conflict(Refusal):
    """Somebody else changed the thing after the caller read it."""

    code = "conflict"


class Forbidden(Refusal):
    code = "forbidden"
