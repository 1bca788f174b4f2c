from apps.bots.causes import explain


class OutboundError(Exception):
    """`cause` is a key of `bots.causes.EXPLANATIONS`. If `sent`, the server may have acted on the request."""

    def __init__(self, cause: str, *, sent: bool = False) -> None:
        super().__init__(cause)
        self.cause, self.sent = cause, sent

    @property
    def explanation(self) -> str:
        return explain(self.cause)
