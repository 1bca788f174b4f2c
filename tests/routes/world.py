"""A workspace that holds one of everything, and every address that leads into it."""

import re
from ipaddress import ip_network
from urllib.parse import urlsplit

from django.test import override_settings
from django.urls import URLResolver, get_resolver

from apps.accounts.models import ApiKey
from apps.chats.models import Chat
from apps.integrations.models.sites import Page, Site
from apps.integrations.models.webhooks import Delivery, Webhook
from apps.memory.models import Trait
from tests.fakes.provider import use_all
from tests.integrations.mcp.stored import stored_server
from tests.support import catch_up, export_of, reads_pairs, rows, rule_from, work


def every_route(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from every_route(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield _plain(prefix + str(pattern.pattern))


def _plain(route):
    """With each variable part as `<name>`."""
    return re.sub(r"<\w+:(\w+?)(?:_id)?>|\(\?P<(\w+)>[^)]*\)", r"<\1\2>", route).replace("^", "").replace("$", "")


def furnish(bot, text, model):
    """Returns an id for each name that an address can hold. `text` is put wherever a person or a model writes."""
    owner, party = bot.owner, {"id": 1, "type": "private", "first_name": text, "username": text}
    bot.change(
        name=text, greeting=text, system_prompt=text, memory_prompt="Name: <name>\nFood: <food>", daily_fields=["Food"]
    )
    rule, document = bot.rule(text, text), bot.upload(f"{text}.md", f"# `{text}`\n{text}".encode())
    subjects = [{"id": f"n{n}", "name": name, "aka": [text], "who": text} for n, name in enumerate(("Anna Li", "Anna"))]
    said = [{"src": [1], "about": one, "kind": "task", "text": text, "link": "s1"} for one in ("n0", "n1")]
    model.next(
        "cards",
        {
            "subjects": [*subjects, {"id": "n2", "kind": "topic", "name": text}],
            "statements": [*said, said[0] | {"about": "n2"}],
        },
    )
    imported = bot.upload(text, export_of([{"text": f"Anna Li {text}", "from": "Anna"}], name=text, id=5), "imports")
    table = bot.upload(text, f"who,{text}\n1,{text} again\n".encode(), "imports")
    name = bot.get("")["memory_fields"][0]["id"]
    alert = owner.call("POST", f"bots/{bot.id}/alerts/", {"title": text, "field": name, "test": "filled"})
    owner.call("POST", f"bots/{bot.id}/alerts/", {"title": text, "condition": text})
    model.next("rule", rule_from(text, text))
    model.next("memory", lambda call: reads_pairs(call) | {"profile": [{"label": "Me", "value": text, "source": 1}]})
    for said in (f"Remember: {text}", f"Name={text}", "Food=3"):
        update = bot.account.update(said)
        update["message"] |= {"chat": party, "from": party}
        bot.deliver(update)
        work()
    expert = owner.bot(name=text)
    expert.rule(text, text)
    bot.change(tools=["notes", "reminders", "failure_log", "specialists"])
    owner.call("PUT", f"bots/{bot.id}/specialists/", {"specialists": [{"bot_id": expert.id, "description": text}]})
    calls = {
        "save_note": {"title": text, "text": text},
        "set_reminder": {"text": text, "minutes": 60},
        text: {text: text},
    }
    calls |= {"log_failure": {"what": text, "why": text, "reason": "other"}}
    model.next("reply", use_all(*calls.items(), ("ask_specialist", {"specialist": text, "question": text})))
    bot.ask(text, **{"chat": 1, "from": party})
    rows(Chat).filter(bot=bot.id, external_id="1").update(title=text)
    bot.schedule(text, title=text, repeat="daily", time="08:00")
    catch_up()
    reply = bot.messages()[-1]
    bot.react(reply, "👎")
    owner.call("PATCH", "workspace/", {"name": text})
    owner.call("POST", "keys/", {"name": text})
    invited = owner.call("POST", "invitations/", {"email": "new@example.com", "role": "editor"})
    rehearsal = owner.call("POST", f"bots/{bot.id}/rehearsals/", {"memory_prompt": "", "chats": [bot.chat()["id"]]})
    owner.call("POST", f"bots/{bot.id}/rebuild/")
    model.next("widen", {"words": [text]})
    model.next("judge", lambda call: {"matches": [{"id": number, "quote": text} for number in call.numbered]})
    question = owner.call("POST", f"bots/{bot.id}/questions/", {"question": text})
    work()
    owner.call("POST", f"bots/{bot.id}/fill/", {"field_ids": [bot.get("")["memory_fields"][0]["id"]]})
    work()
    link = owner.call("POST", f"bots/{bot.id}/invite-links/", {"name": text})
    own_key = owner.call("POST", "provider-keys/", {"provider": "full", "key": "sk-of-the-owner", "model": text})
    block = owner.call("POST", f"bots/{bot.id}/blocks/", {"channel": "http", "external_id": text})
    with override_settings(OUTBOUND_ALLOWED_NETWORKS=[ip_network("127.0.0.1/32")]):
        described = {"name": "find", "title": text, "description": text, "url": "http://127.0.0.1:1/"}
        action = owner.call("POST", f"bots/{bot.id}/actions/", described)
    ours = {"workspace": owner.member.workspace}
    hooked = {"url": f"https://crm.test/{text}", "events": ["memory.updated"], "secret": "whsec_c2VjcmV0"}
    webhook = rows(Webhook).create(**ours, bot_id=bot.id, **hooked)
    its = {"workspace": owner.member.workspace, "bot_id": bot.id, "url": "https://shop.example/"}
    site = rows(Site).create(**its)
    return {
        **dict.fromkeys(("action", "http_action"), action["id"]),
        "webhook": webhook.id,
        "delivery": rows(Delivery).create(**ours, webhook=webhook, type="webhook.test", state="failed").id,
        "site": site.id,
        "sitepage": rows(Page).create(**its, site=site, state="failed", cause="page_error", detail=text).id,
        "name": "memory",
        "alert": alert["id"],
        **stored_server(bot, text),
        "item": bot.listed("attention")[0]["id"],
        "note": bot.listed("notes")[0]["id"],
        "schedule": bot.listed("schedules")[0]["id"],
        **dict.fromkeys(("setback", "failure"), bot.listed("failure-log")[0]["id"]),
        **dict.fromkeys(("question", "inquiry"), question["id"]),
        "rule": rule["id"],
        "document": document["id"],
        **dict.fromkeys(("import", "upload"), imported["id"]),
        "unmapped": table["id"],
        **dict.fromkeys(("statement", "claim"), bot.listed("tasks")[0]["id"]),
        **dict.fromkeys(("suggestion", "match"), bot.listed("suggestions")[0]["id"]),
        "card": bot.listed("cards")[0]["id"],
        "trait": rows(Trait).get(workspace=owner.member.workspace).id,
        "privatenote": bot.in_chat("POST", "private-notes/", {"text": text})["id"],
        "ownkey": own_key["id"],
        "code": link["url"].partition("start=")[2],
        "bot": bot.id,
        "model": bot.id,
        "asked": bot.messages()[0]["id"],
        "chat": bot.chat()["id"],
        "entry": bot.entry("Name")["id"],
        "invitation": invited["invitation"]["id"],
        "key": rows(ApiKey).filter(member=owner.member).first().id,
        "link": link["id"],
        "member": owner.member.id,
        "message": reply["id"],
        "problem": reply["id"],  # Any id will do, since the bot and the role are checked first.
        "number": 2,
        "person": bot.person()["id"],
        "rehearsal": rehearsal["id"],
        "replay": rehearsal["id"],
        "secret": urlsplit(invited["link"]).path.split("/")[2],
        **dict.fromkeys(("standing", "user_access"), block["id"]),
        "workspace": owner.member.workspace_id,
        "connection": bot.account.webhook["url"].split("/")[-2],
    }


def address(route, ids):
    route = route.replace("<message>/reply/", "<asked>/reply/")
    route = re.sub(r"<(import|upload)>(?=/(mapping|columns)/)", "<unmapped>", route)
    return "/" + re.sub(r"<(\w+)>", lambda found: str(ids[found[1]]), route)
