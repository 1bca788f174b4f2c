import pytest
from django.apps import apps
from django.contrib.postgres.fields import ArrayField
from django.db import models

from apps.privacy import registry
from apps.privacy.registry import PersonalData, holders
from tests.privacy.test_retention import pass_time


def can_hold_text(field):
    if isinstance(field, ArrayField):
        return can_hold_text(field.base_field)
    free = (models.TextField, models.CharField, models.JSONField, models.BinaryField, models.FileField)
    return isinstance(field, free) and not field.choices


def undeclared():
    declared = {label for holder in holders() for label in (*holder.holds, *holder.holds_none)}
    return [
        model._meta.label
        for model in apps.get_models()
        if model.__module__.startswith("apps.") and any(map(can_hold_text, model._meta.fields))
        if not declared & {model._meta.label, model._meta.app_label}
    ]


def test_every_model_that_can_hold_text_is_registered():
    assert undeclared() == [], "List it in `holds` or `holds_none` of its app's PersonalData."


def test_an_app_that_does_not_register_is_noticed(monkeypatch):
    monkeypatch.setattr(registry, "registered", [path for path in registry.registered if "notebook" not in path])
    assert undeclared() == ["notebook.Note", "notebook.NoteVersion", "notebook.FailureLogEntry"]


def test_registrations_name_real_models_and_give_reasons():
    for holder in holders():
        assert all(apps.get_model(label) for label in holder.holds)
        for label, reason in holder.holds_none.items():
            assert reason
            assert apps.get_model(label) if "." in label else apps.get_app_config(label)


class Alerts(PersonalData):
    """A new app, whose table is a list."""

    texts = []

    def forget(self, chat, forgetting):
        forgetting.found |= any(map(forgetting.stated_in, self.texts))
        self.texts[:] = [text for text in self.texts if not forgetting.stated_in(text)]

    def erase_chat(self, chat, reach):
        self.texts.clear()

    def export(self, chat, reach):
        return {"alerts": iter(self.texts)}

    def expire(self, chat, messages):
        del self.texts[0]


@pytest.fixture
def alerts(monkeypatch):
    monkeypatch.setattr(registry, "registered", [*registry.registered])
    monkeypatch.setattr(Alerts, "texts", ["fever", "rash", "cough"])
    registry.register_personal_data(f"{__name__}.Alerts")
    return Alerts.texts


def test_one_registration_joins_export_forgetting_retention_and_erasure(bot, alerts):
    bot.change(keep_messages_days=30)
    bot.ask("hi")
    assert bot.in_chat("GET", "export/")["chats"][0]["alerts"] == ["fever", "rash", "cough"]
    assert (bot.ask("/forget rash"), alerts) == ("Done, I have forgotten that.", ["fever", "cough"])
    pass_time(40)
    assert alerts == ["cough"]
    bot.in_chat("DELETE")
    assert alerts == []
