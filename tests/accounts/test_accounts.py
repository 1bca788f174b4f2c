import io

import pytest
from django.core import mail
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client

from apps.accounts.models import Workspace
from apps.accounts.workspaces import create_owner
from tests.support import PASSWORD, at_once


def test_create_owner_prints_a_working_key_last(service):
    call_command("create_owner", "New@Example.com", stdout=(output := io.StringIO()))
    response = Client().get("/api/v1/bots/", headers={"Authorization": f"Bearer {output.getvalue().split()[-1]}"})
    assert response.json() == {"results": [], "next": None}


@pytest.mark.parametrize(("email", "cause"), [("OWNER@example.com", "already exists"), ("nobody", "not an email")])
def test_create_owner_names_what_is_wrong(owner, email, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("create_owner", email)


def test_owner_made_by_command_can_get_a_password(owner):
    Client().post("/accounts/password/reset/", {"email": "owner@example.com"})
    assert "/accounts/password/reset/key/" in mail.outbox[0].body


def test_simultaneous_first_accounts_make_one_founder(service):
    at_once(lambda number: create_owner(email=f"{number}@example.com"), range(6))
    assert (Workspace.objects.count(), Workspace.objects.filter(founding=True).count()) == (6, 1)


def test_sign_up_that_loses_a_race_for_its_address_is_sent_to_sign_in(service):
    def sign_up_first(execute, sql, *rest):
        if sql.startswith('INSERT INTO "accounts_user"'):
            at_once(lambda email: create_owner(email=email), ["a@example.com"])
        return execute(sql, *rest)

    with connection.execute_wrapper(sign_up_first):
        page = Client().post("/accounts/signup/", {"email": "a@example.com", "password1": PASSWORD}, follow=True)
    assert ("has just been made. Sign in." in page.text, Workspace.objects.count()) == (True, 1)
