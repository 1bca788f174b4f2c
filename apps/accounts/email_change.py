from allauth.account import forms
from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from allauth.core import ratelimit
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest


class EmailChangeForm(forms.AddEmailForm):  # type: ignore[misc]
    def save(self, request: HttpRequest) -> EmailAddress:
        """Keeps the current address until the new one is confirmed. allauth would drop an unverified one."""
        with transaction.atomic():
            EmailAddress.objects.filter(user=self.user, verified=False).exclude(email=self.user.email).delete()
            address = EmailAddress.objects.create(user=self.user, email=self.cleaned_data["email"])
        if ratelimit.consume(request, action="confirm_email", key=address.email.lower()):
            address.send_confirmation(request)
            sent = "account/messages/email_confirmation_sent.txt"
            get_adapter().add_message(request, messages.INFO, sent, {"email": address.email})
        return address
