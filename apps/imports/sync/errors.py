class SyncError(Exception):
    """`cause` is a key of the owner-facing explanations."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.detail = detail


class SessionRevoked(SyncError):
    """The session is over, and no retry brings it back."""

    def __init__(self) -> None:
        super().__init__("sync_dead")


class Unreachable(SyncError):
    def __init__(self) -> None:
        super().__init__("sync_unreachable")


class Flood(SyncError):
    def __init__(self, seconds: int) -> None:
        super().__init__("sync_flood")
        self.seconds = seconds


class NeedsPassword(Exception):
    pass
