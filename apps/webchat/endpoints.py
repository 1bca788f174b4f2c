"""What the page's script calls. Each answers at once, so that no open page holds a web thread."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django import forms
from django.http import FileResponse, Http404, HttpResponse, JsonResponse

from apps.core.errors import Refusal
from apps.core.text import clean_text
from apps.knowledge.documents import download
from apps.webchat import intake, linking, transcript
from apps.webchat.access import VisitorRequest, endpoint


class SentForm(forms.Form):
    key = forms.CharField(max_length=100)
    text = forms.CharField(max_length=intake.LONGEST_MESSAGE, required=False)
    under = forms.UUIDField(required=False)
    position = forms.IntegerField(min_value=0, required=False)
    start = forms.CharField(required=False)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if not (self.errors or given["text"] or (given["under"] and given["position"] is not None)):
            self.add_error("text", self.fields["text"].error_messages["required"])
        return given | {"position": given.get("position") or 0}


class PollForm(forms.Form):
    stamp = forms.CharField(required=False)
    last_key = forms.CharField(required=False)
    before = forms.IntegerField(min_value=1, max_value=2**62, required=False)


@endpoint("GET", "POST")
def messages(request: VisitorRequest) -> HttpResponse:
    asked = _valid(PollForm, request.GET.dict())
    if request.method == "POST":
        sent = intake.Sent(**_valid(SentForm, request.POST.dict()))
        intake.take(web_chat=request.web_chat, visitor=request.visitor, network=request.network, sent=sent)
        asked["last_key"] = sent.key
    progress = transcript.progress_of(dialog := transcript.dialog_of(request.visitor))
    if progress["stamp"] != asked["stamp"]:
        if dialog is None:
            return JsonResponse(progress | transcript.page_without_dialog(request.visitor, asked["last_key"]))
        return JsonResponse(progress | transcript.page_of(dialog, asked["before"]))
    return JsonResponse(progress) if progress["busy"] else HttpResponse(status=204)


@endpoint("GET")
def file(request: VisitorRequest, document_id: UUID) -> FileResponse:
    dialog = transcript.dialog_of(request.visitor)
    if not (dialog and (document := transcript.document_sent_in(dialog, document_id))):
        raise Http404
    return download(document)


@endpoint("GET", "POST", "DELETE")
def telegram_link(request: VisitorRequest) -> JsonResponse:
    if request.method == "POST":
        linking.finish(visitor=request.visitor, code=clean_text(request.POST.get("code", "")))
    elif request.method == "DELETE":
        linking.unlink(visitor=request.visitor)
    return JsonResponse(asdict(linking.state_of(request.visitor)))


def _valid(kind: type[forms.Form], given: dict[str, Any]) -> dict[str, Any]:
    form = kind({name: clean_text(value) for name, value in given.items()})
    for name, errors in form.errors.items():
        raise Refusal(f"{name}: {errors[0]}", field=name)
    return form.cleaned_data
