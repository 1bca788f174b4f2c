from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.keys import create_key
from apps.accounts.models import ApiKey
from apps.dashboard.access import MemberRequest, member_view
from apps.dashboard.forms import KeyForm, cleaned


@never_cache
@member_view
def api_keys(request: MemberRequest) -> HttpResponse:
    form, new_key = KeyForm(cleaned(request.POST) if request.method == "POST" else None), None
    if form.is_valid():
        form, new_key = KeyForm(), create_key(member=request.member, name=form.cleaned_data["name"])
    keys = ApiKey.objects.order_by("created_at")
    return render(request, "dashboard/keys.html", {"form": form, "keys": keys, "new_key": new_key})


@require_POST
@member_view
def revoke_key(request: MemberRequest, key_id: UUID) -> HttpResponse:
    get_object_or_404(ApiKey, id=key_id).delete()
    messages.success(request, "The key is revoked.")
    return redirect("api-keys")
