"""Everything that can go wrong with a model call. Nothing above this app sees a vendor's exception."""

from apps.billing.daily_share import DailyShare


class ModelError(Exception):
    """`cause` is a key of `bots.causes.EXPLANATIONS`; `detail` is what the provider said."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}")
        self.cause = cause
        self.detail = detail


class Outage(ModelError):
    """A temporary failure: a retry may succeed."""

    def __init__(self, detail: str, retry_after: float = 0, *, cause: str = "model_outage") -> None:
        super().__init__(cause, detail)
        self.retry_after = retry_after


class AnswerLost(Outage):
    """The provider got the request and may have done the work, but no whole answer came back."""


class Unreadable(Outage):
    """An answer came, but not in the API's form. It may never be readable, so no workspace is charged for it."""

    def __init__(self) -> None:
        super().__init__("The provider's answer is not in the form that was asked for.", cause="model_unreadable")


class AllowanceHeld(Outage):
    """Running calls have reserved the rest of the allowance. Some may be released when they end."""

    def __init__(self) -> None:
        super().__init__("", cause="limit_crowded")


class Misconfigured(ModelError):
    """No call will work until somebody fixes a key, a balance, a model's name or where calls come from."""


class OverLimit(Misconfigured):
    """The workspace is suspended, or has used up its allowance."""


class OverShare(OverLimit):
    """One person has used up their share of the allowance for today."""

    def __init__(self, share: DailyShare) -> None:
        super().__init__("limit_share")
        self.share = share


class Unusable(ModelError):
    """This prompt got no usable answer, though another may."""


class Overflow(Unusable):
    def __init__(self, detail: str, *, counts_the_cap: bool) -> None:
        super().__init__("model_overflow", detail)
        self.counts_the_cap = counts_the_cap


class NoVision(Unusable):
    """The model accepts no images, or rejected these ones."""

    def __init__(self, detail: str) -> None:
        super().__init__("model_blind", detail)


class NoTools(Unusable):
    """The model does not support tools, but may answer a request without them."""

    def __init__(self, model: str) -> None:
        super().__init__("model_no_tools", model)


class Blocked(Unusable):
    """The provider's filter rejects every prompt that holds this text."""

    def __init__(self, detail: str = "") -> None:
        super().__init__("model_refusal", detail)


class Rejected(Unusable):
    """The provider called the request invalid, perhaps because of one parameter."""

    def __init__(self, detail: str, complaint: str) -> None:
        super().__init__("model_rejected", detail)
        self.complaint = complaint


class TooLarge(Unusable):
    """The provider sent more than any real answer holds, and the rest was not read."""

    def __init__(self) -> None:
        super().__init__("model_too_large")


class BadAnswer(Unusable):
    def __init__(self, detail: str) -> None:
        super().__init__("model_bad_answer", detail)
