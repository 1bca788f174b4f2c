class Refusal(Exception):
    """A service function's rejection of a request. `detail` may be shown to the user."""

    code = "invalid"

    def __init__(self, detail: str, *, field: str = "", code: str = "") -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field
        self.code = code or self.code


class Conflict(Refusal):
    """Somebody else changed the object after the caller read it."""

    code = "conflict"


class Forbidden(Refusal):
    code = "forbidden"
