"""Every live check, in order."""

import os
from collections.abc import Callable, Generator

from django.conf import settings
from django.core.management import CommandError
from django_scopes import scopes_disabled

from apps.ops.doctor import machine, servers
from apps.ops.doctor.findings import Finding, Level
from apps.ops.doctor.live.checkout import checkout_trial
from apps.ops.doctor.live.message import message_trial
from apps.ops.doctor.live.model_calls import models_trial
from apps.ops.home_lock import database_of
from apps.ops.startup_settings import local_model_settings
from config.home import Home


def examine_live(
    home: Home, *, bot: str, chat: int | None, confirm: Callable[[list[str]], None]
) -> Generator[Finding, None, None]:
    """Nothing is spent or sent before `confirm` has been given the effects. It raises to refuse them."""
    if settings.SETTING_MISTAKES:
        raise CommandError(f"{' '.join(settings.SETTING_MISTAKES)} Correct that in the environment or in .env.")
    _use_local_model(home)
    with scopes_disabled(), database_of(home):
        for check in (servers.postgres, servers.migrations, servers.keys):
            if failures := [finding for finding in check() if finding.level == Level.FAILURE]:
                yield from failures
                return
        trials = [models_trial(), message_trial(bot, chat), checkout_trial()]
        if effects := [effect for trial in trials for effect in trial.effects]:
            confirm(effects)
        for trial in trials:
            yield from trial.run()


def _use_local_model(home: Home) -> None:
    """Takes over the settings that a running `up --local-model` has given its workers."""
    local_model = local_model_settings(home)
    machine.reach_directly(local_model)
    for name, value in local_model.items():
        if hasattr(settings, name):
            setattr(settings, name, type(getattr(settings, name))(value))
        else:
            os.environ[name] = value
