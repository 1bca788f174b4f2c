from urllib.parse import urlsplit

import pytest
from django.core.management import call_command
from django.db.models.functions import Now
from django.test import Client

from apps.accounts.models import Invitation, Member
from apps.billing.models import Grant
from apps.chats import deletion
from apps.ops.admin import site
from tests.support import PASSWORD, at_once, rows, tables_holding, with_password, work


def invite(owner, email="new@example.com", role="editor"):
    return urlsplit(owner.call("POST", "invitations/", {"email": email, "role": role})["link"]).path


def test_invited_newcomer_signs_up_and_lands_in_the_workspace(bot, owner, mailoutbox):
    path, browser = invite(owner, "New@Example.com"), Client()
    assert (mailoutbox[0].to, path in mailoutbox[0].body) == (["new@example.com"], True)
    assert tables_holding(path.split("/")[2]) == []
    browser.post("/accounts/signup/", {"email": "new@example.com", "password1": PASSWORD, "next": path})
    assert f"/bots/{bot.id}/" in browser.post(path, follow=True).text
    assert [member["role"] for member in owner.call("GET", "members/")["results"]] == ["owner", "editor"]
    assert browser.post(path).status_code == 404


def test_invitation_works_only_for_its_address(owner, stranger):
    assert "is for new@example.com" in stranger.browser().post(invite(owner)).text
    assert len(owner.call("GET", "members/")["results"]) == 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda owner: rows(Invitation).update(expires_at=Now()),
        lambda owner: owner.call("DELETE", f"invitations/{rows(Invitation).get().id}/"),
        lambda owner: invite(owner, "stranger@example.com"),
    ],
    ids=["expired", "revoked", "replaced"],
)
def test_dead_invitation_admits_nobody(owner, stranger, spoil):
    path = invite(owner, "stranger@example.com")
    spoil(owner)
    assert stranger.browser().post(path).status_code == 404


def test_invitation_that_cannot_be_mailed_still_gives_its_link(owner, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", 9
    invited = owner.call("POST", "invitations/", {"email": "new@example.com", "role": "viewer"})
    assert (invited["mailed"], Client().get(urlsplit(invited["link"]).path).status_code) == (False, 200)


def test_workspace_never_loses_its_last_owner(owner):
    second = owner.colleague("owner", "second@example.com")

    def step_down(one):
        return one.api("PATCH", f"members/{one.member.id}/", {"role": "viewer"}).status_code

    assert sorted(at_once(step_down, [owner, second])) == [200, 400]
    last = owner if rows(Member).get(id=owner.member.id).is_owner else second
    assert last.api("DELETE", f"members/{last.member.id}/").json()["code"] == "last_owner"


def test_removed_member_loses_their_keys_and_playground_but_their_edits_stay(keeper, owner):
    editor = owner.colleague("editor")
    editor.browser().post(f"/bots/{keeper.id}/", {"text": "my own test"})
    keeper.ask("hi")
    editor.call("POST", f"chats/{keeper.chat()['id']}/memory/entries/", {"label": "Name", "value": "Rex"})
    owner.call("DELETE", f"members/{editor.member.id}/")
    assert (editor.api("GET", "bots/").status_code, editor.browser().get(f"/bots/{keeper.id}/").status_code) == (
        401,
        404,
    )
    assert (tables_holding("my own test"), keeper.entry("Name")["value"]) == ([], "Rex")


def test_key_follows_its_members_role(bot, owner):
    editor = owner.colleague("editor")
    assert editor.api("PATCH", f"bots/{bot.id}/", {"name": "Mine"}).status_code == 200
    assert (len(editor.call("GET", "keys/")["results"]), len(owner.call("GET", "keys/")["results"])) == (1, 2)
    owner.call("PATCH", f"members/{editor.member.id}/", {"role": "viewer"})
    assert editor.api("PATCH", f"bots/{bot.id}/", {"name": "Mine"}).json()["code"] == "forbidden"


def test_form_posts_to_the_workspace_that_it_was_shown_for(bot, owner):
    editor = owner.colleague("editor")
    own = rows(Member).get(user=editor.member.user, role="owner")
    browser = editor.browser()
    assert f"/bots/{bot.id}/" not in browser.get(f"/workspaces/{own.workspace_id}/", follow=True).text
    browser.post("/keys/", {"name": "from the old tab", "workspace": owner.member.workspace_id})
    assert "from the old tab" in str(owner.call("GET", "keys/"))


def test_set_plan_means_the_accounts_own_workspace(owner):
    editor = owner.colleague("editor")
    call_command("set_plan", "editor@example.com", "free")
    assert editor.call("GET", "workspace/")["plan"] == "plus"


def test_deleting_an_account_takes_everything_of_its_own_and_releases_telegram(keeper, owner, stranger):
    keeper.ask("Name=Zorro")
    kept = stranger.bot()
    kept.ask("hi")
    assert with_password(owner).api("POST", "account/delete/", {"password": "wrong"}).json()["fields"]["password"]
    assert (
        "Your account is deleted" in owner.browser().post("/account/delete/", {"password": PASSWORD}, follow=True).text
    )
    work(retries=1)
    assert [tables_holding(text) for text in ("Zorro", "owner@example.com", owner.member.workspace_id)] == [[], [], []]
    assert (keeper.account.webhook, len(kept.messages())) == ({}, 2)


def test_only_owner_of_a_shared_workspace_must_hand_it_over_first(bot, owner):
    editor = owner.colleague("editor")
    assert with_password(owner).api("POST", "account/delete/", {"password": PASSWORD}).json()["code"] == "last_owner"
    owner.call("PATCH", f"members/{editor.member.id}/", {"role": "owner"})
    owner.call("POST", "account/delete/", {"password": PASSWORD})
    assert (len(editor.call("GET", "bots/")["results"]), tables_holding("owner@example.com")) == (1, [])


def test_forgotten_password_is_reset_by_mail(owner, mailoutbox):
    browser = Client()
    browser.post("/accounts/password/reset/", {"email": "owner@example.com"})
    link = next(word for word in mailoutbox[0].body.split() if "/reset/key/" in word)
    browser.post(browser.get(link).url, {"password1": PASSWORD, "password2": PASSWORD})
    assert Client().post("/accounts/login/", {"login": "owner@example.com", "password": PASSWORD}).url == "/"


def test_operator_sees_every_list_and_sets_a_plan(keeper, owner, stranger):
    keeper.ask("hi")
    keeper.write("still waiting")
    call_command("make_operator", "stranger@example.com")
    browser = stranger.browser()
    for model in site._registry:
        path = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        assert browser.get(path, {"q": "owner"}).status_code == 200, path
        for row in model._base_manager.all()[:1]:
            assert browser.get(f"{path}{row.pk}/change/").status_code == 200, path
    grant = rows(Grant).get(workspace=owner.member.workspace)
    browser.post(f"/admin/billing/grant/{grant.id}/change/", {"workspace": grant.workspace_id, "plan": "free"})
    assert owner.call("GET", "workspace/")["plan"] == "free"


@pytest.mark.parametrize("whole_account", [False, True])
def test_large_bot_is_gone_at_once_and_erased_in_the_background(keeper, owner, monkeypatch, whole_account):
    monkeypatch.setattr(deletion, "CHATS_AT_ONCE", 2)
    for chat in range(1, 6):
        keeper.ask("Name=Zorro", chat=chat)
    if whole_account:
        with_password(owner).call("POST", "account/delete/", {"password": PASSWORD})
    else:
        owner.call("DELETE", f"bots/{keeper.id}/")
        assert (owner.call("GET", "bots/")["results"], owner.api("GET", f"bots/{keeper.id}/").status_code) == ([], 404)
    assert (keeper.account.webhook, bool(tables_holding("Zorro"))) == ({}, True)
    work(retries=1)
    assert (tables_holding("Zorro"), bool(tables_holding("owner@example.com"))) == ([], not whole_account)


def test_password_cannot_be_guessed_through_account_deletion(owner):
    with_password(owner)
    tries = [owner.api("POST", "account/delete/", {"password": guess}) for guess in (*"12345", PASSWORD)]
    assert [answer.json()["code"] for answer in tries] == ["invalid"] * 5 + ["throttled"]
