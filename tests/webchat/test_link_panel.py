import re

from tests.support import work
from tests.webchat.visiting import Browser, set_up


def test_linked_visitor_shares_memory_but_never_sees_the_telegram_dialog(keeper, model):
    set_up(keeper)
    keeper.change(answer_buttons=True)
    model.next("reply", "Said in Telegram\n[buttons: Yes | No]")
    keeper.ask("Name=Rex")
    in_telegram = next(message for message in keeper.messages() if message["text"] == "Said in Telegram")
    (visitor := Browser(keeper)).ask("Hi")

    url = visitor.request("GET", "telegram/").json()["url"]
    code = re.search(r"\d{3} ?\d{3}", keeper.ask(f"/start {url.partition('=')[2]}"))[0]
    assert visitor.request("POST", "telegram/", code="wrong").status_code == 400
    assert visitor.request("POST", "telegram/", code=code).json()["is_linked"]
    work()
    assert visitor.texts() == ["Hi", "re: Hi"]
    assert visitor.send(under=in_telegram["id"], position=0).status_code == 409
    sent_to_telegram = len(keeper.account.sent)
    assert "Name: Rex" in visitor.ask("/memory")["text"]
    assert len(keeper.account.sent) == sent_to_telegram

    assert not visitor.request("DELETE", "telegram/").json()["is_linked"]
    assert visitor.texts() == []
