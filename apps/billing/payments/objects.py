"""The parts of Stripe's objects that Remembot reads."""

from datetime import datetime

from pydantic import AliasPath, BaseModel, Field

# Ended statuses are listed, not live ones, because a status that Stripe adds later may still charge the card.
OVER = ("", "canceled", "incomplete_expired")


class Event(BaseModel):
    id: str
    type: str
    kind: str = Field("", validation_alias=AliasPath("data", "object", "object"))
    subject: str | None = Field(None, validation_alias=AliasPath("data", "object", "id"))
    customer: str | None = Field(None, validation_alias=AliasPath("data", "object", "customer"))

    @property
    def customer_id(self) -> str:
        return (self.subject if self.kind == "customer" else self.customer) or ""


class Endpoint(BaseModel):
    url: str
    status: str
    enabled_events: list[str]


class Price(BaseModel):
    active: bool = True
    unit_amount: int
    currency: str
    interval: str = Field(validation_alias=AliasPath("recurring", "interval"))
    intervals: int = Field(1, validation_alias=AliasPath("recurring", "interval_count"))


class Session(BaseModel):
    id: str
    status: str
    url: str | None = None
    expires_at: datetime
    price: str = Field("", validation_alias=AliasPath("metadata", "price"))
    managed: bool | None = Field(None, validation_alias=AliasPath("managed_payments", "enabled"))


class StripeSubscription(BaseModel):
    """A subscription, as Stripe has it."""

    id: str
    status: str
    created: datetime
    cancel_at: datetime | None = None
    ended_at: datetime | None = None
    cancel_at_period_end: bool = False
    reason: str | None = Field(None, validation_alias=AliasPath("cancellation_details", "reason"))
    period_start: datetime = Field(validation_alias=AliasPath("items", "data", 0, "current_period_start"))
    period_end: datetime = Field(validation_alias=AliasPath("items", "data", 0, "current_period_end"))

    @property
    def is_over(self) -> bool:
        return self.status in OVER


class Invoice(BaseModel):
    id: str
    status: str | None = None
    created: datetime
    due_date: datetime | None = None
    currency: str
    amount_paid: int
    total_excluding_tax: int | None = None
    paid_at: datetime | None = Field(None, validation_alias=AliasPath("status_transitions", "paid_at"))
    subscription: str | None = Field(None, validation_alias=AliasPath("parent", "subscription_details", "subscription"))
