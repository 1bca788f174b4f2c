import io
import re
import socket
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.core import mail
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse

from apps.accounts import signup
from apps.accounts.models import Member, User
from tests.support import PASSWORD, rows, with_password

LOCAL_MAIL = "django.core.mail.backends.locmem.EmailBackend"


def sign_up(email, browser=None, **more):
    return (browser or Client()).post("/accounts/signup/", {"email": email, "password1": PASSWORD, **more})


def gets_in(email):
    (browser := Client()).post("/accounts/login/", {"login": email, "password": PASSWORD})
    return "_auth_user_id" in browser.session


def last_link():
    return re.search(r"/accounts/confirm-email/\S+", mail.outbox[-1].body)[0]


@pytest.fixture
def set_up_mail(configure, settings):
    """To a port on which nothing listens, unless the emails are kept for the test."""

    def apply(*, works=True):
        configure(EMAIL_URL=f"smtp://127.0.0.1:{unused.getsockname()[1]}")
        if works:
            settings.EMAIL_BACKEND = LOCAL_MAIL

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield apply


def test_closed_sign_up_takes_the_first_account_and_no_other(configure):
    configure(SIGNUP_OPEN="no")
    assert "/accounts/signup/" in Client().get("/accounts/login/").text
    assert sign_up("first@example.com").url == "/"
    for address in ("", "/", "/join/made-up/", "https://example.com/\0"):
        assert "by invitation" in sign_up("second@example.com", next=address).text
    assert [user.email for user in User.objects.all()] == ["first@example.com"]
    for page in ("/", "/pricing/", "/accounts/login/"):
        assert "/accounts/signup/" not in Client().get(page).text, page


def first_link():
    call_command("signup_link", stdout=(printed := io.StringIO()))
    return re.search(r"/accounts/signup/\S+", printed.getvalue())[0]


def sign_up_at(link, email, **headers):
    page = Client().get(link, headers={"Host": "localhost"} | headers).text
    action = re.search(r'<form class="stack" method="post" action="(.+?)"', page)
    form = {"email": email, "password1": PASSWORD}
    Client().post(action[1] if action else link, form, headers={"Host": "localhost"} | headers)
    return User.objects.filter(email=email).exists()


@pytest.mark.parametrize(
    ("env", "headers"),
    [
        ({"PUBLIC_URL": "https://bots.example.com"}, {}),
        ({"ALLOWED_HOSTS": "bots.lan"}, {}),
        ({"REMEMBOT_LISTENING_ON": "0.0.0.0"}, {}),
        ({}, {"X-Forwarded-For": "192.0.2.7"}),
    ],
)
def test_reachable_service_takes_its_first_account_by_a_link_and_then_nobody(configure, env, headers):
    configure(**env)
    link = first_link()
    assert "/accounts/signup/" in Client().get("/", headers={"Host": "localhost"} | headers).text
    assert "needs a link" in Client().get("/accounts/signup/", headers={"Host": "localhost"} | headers).text
    for guess in ("/accounts/signup/", "/accounts/signup/?first=", "/accounts/signup/?first=я:1:%00", link[:-1]):
        assert not sign_up_at(guess, "stranger@example.com", **headers)
    assert sign_up_at(link, "first@example.com", **headers)
    assert not sign_up_at(link, "second@example.com", **headers)
    assert not sign_up_at("/accounts/signup/", "second@example.com", **headers)
    with pytest.raises(CommandError, match="first account exists"):
        first_link()


def test_opened_sign_up_still_keeps_the_first_account_for_the_link(configure, monkeypatch):
    configure(PUBLIC_URL="https://bots.example.com", SIGNUP_OPEN="yes")
    assert not sign_up_at("/accounts/signup/", "stranger@example.com")
    with monkeypatch.context() as later:
        later.setattr(signup, "FIRST_LINK_LASTS", timedelta(seconds=-1))
        assert not sign_up_at(first_link(), "late@example.com")
    assert sign_up_at(first_link(), "first@example.com")
    assert sign_up_at("/accounts/signup/", "second@example.com")


def test_guest_of_a_closed_service_invites_only_to_the_workspace_that_let_them_in(owner, configure):
    configure(SIGNUP_OPEN="no")
    join = urlsplit(owner.call("POST", "invitations/", {"email": "guest@example.com", "role": "owner"})["link"]).path
    sign_up("guest@example.com", guest := Client(), next=join)
    invitation = {"email": "friend@example.com", "role": "viewer"}
    own = rows(Member).get(user__email="guest@example.com").workspace_id
    assert "cannot invite" in guest.post(reverse("members", args=[own]), invitation).text
    guest.post(join)
    assert "/join/" in guest.post(reverse("members", args=[owner.member.workspace_id]), invitation).text


def test_one_invitation_makes_one_account(owner, configure):
    configure(SIGNUP_OPEN="no")
    for _invited_again in range(2):
        link = owner.call("POST", "invitations/", {"email": "guest@example.com", "role": "viewer"})["link"]
        sign_up("guest@example.com", guest := Client(), next=urlsplit(link).path)
        guest.post(reverse("delete-account"), {"password": PASSWORD})
        assert not User.objects.filter(email="guest@example.com").exists()
        assert "by invitation" in sign_up("guest@example.com", next=urlsplit(link).path).text


def test_invitation_opens_sign_up_to_its_own_address_which_is_then_verified(owner, configure, set_up_mail):
    configure(SIGNUP_OPEN="no")
    set_up_mail()
    join = urlsplit(owner.call("POST", "invitations/", {"email": "new@example.com", "role": "viewer"})["link"]).path
    browser = Client()
    assert f'value="{join}"' in browser.get("/accounts/signup/", {"next": join}).text
    assert "address that was invited" in sign_up("other@example.com", browser, next=join).text

    assert sign_up("New@example.com", browser, next=join).url == "/accounts/confirm-email/"
    assert browser.post(last_link()).url == join
    browser.post(join)
    assert rows(Member).get(workspace=owner.member.workspace, user__email="new@example.com").role == "viewer"


def test_with_mail_only_new_accounts_must_verify(owner, set_up_mail):
    sign_up("early@example.com")
    with_password(owner)
    set_up_mail()
    sign_up("late@example.com")
    assert [gets_in(f"{name}@example.com") for name in ("owner", "early", "late")] == [True, True, False]
    assert [email.to for email in mail.outbox] == [["late@example.com"]]
    Client().post(last_link())
    assert gets_in("late@example.com")


def test_with_mail_sign_up_does_not_tell_who_has_an_account(owner, set_up_mail):
    set_up_mail()
    assert sign_up("owner@example.com").url == sign_up("new@example.com").url
    assert not gets_in("owner@example.com")


def test_unverified_account_keeps_its_address_until_a_free_one_is_confirmed(service):
    sign_up("taken@example.com")
    sign_up("old@example.com", browser := Client())
    for wanted, held in (("taken@example.com", "old@example.com"), ("new@example.com", "new@example.com")):
        browser.post("/accounts/email/", {"email": wanted, "action_add": ""})
        assert User.objects.latest("created_at").email == "old@example.com"
        browser.post(last_link())
        assert User.objects.latest("created_at").email == held
    assert (gets_in("old@example.com"), gets_in("new@example.com")) == (False, True)


@pytest.mark.crashes
def test_account_outlives_an_email_that_was_not_sent(set_up_mail, settings):
    set_up_mail(works=False)
    answer = sign_up("new@example.com")
    assert (answer.status_code, "sign in to get a new email" in answer.text) == (503, True)
    settings.EMAIL_BACKEND = LOCAL_MAIL
    assert not gets_in("new@example.com")
    Client().post(last_link())
    assert gets_in("new@example.com")
