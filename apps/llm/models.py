import uuid

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import Member, TenantModel
from apps.core.encryption import EncryptedField
from apps.llm.setup import is_same_server

_KEY_TROUBLES = {
    "own_model_key": _("The provider no longer accepts this key. Save a new one."),
    "own_model_quota": _("This key's balance or quota is used up. Top it up at the provider."),
    "own_model_region": _("The provider refuses calls from this service's country or network. Choose another one."),
    "own_model_moved": _("The provider's address was changed. If you trust the new one, save the key again."),
}


def http_address(text: str) -> None:
    if not text.startswith(("https://", "http://")) or not text.isascii() or len(text.split()) > 1:
        raise ValidationError("Write an address such as https://api.example.com/v1")


class Provider(models.Model):
    """A provider for which workspaces may bring a key. Only the operator ever supplies an address."""

    slug = models.SlugField(unique=True, help_text="Its name in the API.")
    name = models.CharField(max_length=100)
    base_url = models.CharField(
        "address", max_length=500, validators=[http_address], help_text="The part before /chat/completions."
    )
    model = models.CharField("default model", max_length=200)
    embedding_model = models.CharField(max_length=200, blank=True, help_text="Empty if it has none.")
    transcription_model = models.CharField(max_length=200, blank=True, db_default="", help_text="Empty if it has none.")
    offered = models.BooleanField(default=True, help_text="If not, stored keys are kept but the service's own is used.")

    def __str__(self) -> str:
        return self.name


class OwnKey(TenantModel):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    provider = models.ForeignKey(Provider, models.PROTECT, related_name="+")
    secret = EncryptedField()
    ending = models.TextField()
    address = models.TextField(db_default="", help_text="Its provider's when it was saved. It goes to no other server.")
    saved_at = models.DateTimeField(auto_now=True)
    saved_by = models.ForeignKey(
        Member, models.SET_NULL, null=True, related_name="+", help_text="Null if it may have been any of the owners."
    )
    refusal = models.TextField(
        blank=True, default="", db_default="", help_text="The cause for which its latest call was refused, if it was."
    )
    refused_at = models.DateTimeField(null=True, help_text="When the refusals began.")
    refusal_told_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "provider"], name="one_key_per_provider")]

    @property
    def trouble(self) -> str:
        """Why it does not work, as a key of `bots.causes.EXPLANATIONS`, or ""."""
        return self.refusal if is_same_server(self.address, self.provider.base_url) else "own_model_moved"

    @property
    def explanation(self) -> str:
        return str(_KEY_TROUBLES.get(self.trouble, ""))


class Duty(models.TextChoices):
    REPLIES = "replies", _("Replies")
    BACKGROUND = "background", _("Memory and summaries")
    CARDS = "cards", _("Cards")


class Assignment(TenantModel):
    """The own key and the model for one duty. A duty without one is done on the operator's key."""

    duty = models.TextField(choices=Duty)
    key = models.ForeignKey(OwnKey, models.CASCADE, related_name="+")
    model = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "duty"], name="one_assignment_per_duty")]
