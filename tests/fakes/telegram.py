"""A Bot API server with bots that users can write to."""

import email.policy
import itertools
import json
import re
import secrets
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from urllib.parse import unquote

from tests.fakes.server import Fake

HANG_UP = "hang up"
DIRECT = -2_070_000_000_001  # A channel's direct messages. Such chats have a range of ids of their own.
CHANNEL = {"id": -1_001_000_000_001, "type": "channel", "title": "News"}
_ids = itertools.count(1000)


@dataclass
class Refuse:
    status: int
    description: str = "refused"
    parameters: dict | None = None


@dataclass
class Upload:
    name: str
    content: bytes


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


def is_direct_messages(chat):
    return chat < -2_002_147_483_648


def chat_with_id(chat):
    if chat > 0:
        return {"id": chat, "type": "private", "first_name": f"Person{chat}"}
    return {"id": chat, "type": "supergroup", "title": "Club"} | (
        {"is_direct_messages": True} if is_direct_messages(chat) else {}
    )


@dataclass
class Account:
    id: int
    token: str
    username: str
    bot_id: str = ""  # Of the bot that it serves.
    webhook: dict = field(default_factory=dict)
    troubles: dict = field(default_factory=dict)  # What getWebhookInfo adds.
    calls: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    sent_files: list = field(default_factory=list)  # Each has a `kind`, and the `file` that it showed.
    uploads: dict = field(default_factory=dict)  # The kind and the Upload, by file id.
    keyboards: dict = field(default_factory=dict)  # By message id, as they were sent.
    menu: list = field(default_factory=list)
    unpolled: list = field(default_factory=list)
    open_poll: object = None
    conflicts: int = 0  # Polls that another one cut short while their caller still waited.
    files: dict = field(default_factory=dict)
    admins: set = field(default_factory=set)
    script: dict = field(default_factory=lambda: defaultdict(deque))  # By method: a Refuse, HANG_UP, or None to go on.

    def called(self, method):
        return [params for name, params in self.calls if name == method]

    def texts(self, chat=1):
        return [params["text"] for params in self.sent if params["chat_id"] == chat]

    def update(self, text=None, *, chat=1, user=None, **fields):
        user = user or abs(chat)
        message = {
            "message_id": next(_ids),
            "date": int(time.time()),
            "from": {"id": user, "is_bot": False, "first_name": f"Person{user}"},
            "chat": chat_with_id(chat),
        }
        if is_direct_messages(chat):
            message["direct_messages_topic"] = {"topic_id": user, "user": message["from"]}
        return {"update_id": next(_ids), "message": message | ({"text": text} if text else {}) | fields}

    def admins_update(self, text=None, *, to, chat=DIRECT, **fields):
        """An admin writes to a subscriber in the channel's name."""
        placeholder = {"id": 136817688, "is_bot": True, "first_name": "Channel"}
        return self.update(text, chat=chat, user=to, sender_chat=CHANNEL, **{"from": placeholder}, **fields)

    def attach(self, content, **fields):
        self.files[file_id := f"file{next(_ids)}"] = content
        return {"file_id": file_id, "file_size": len(content), **fields}

    def press(self, label, *, chat=1, user=None, **fields):
        """Of the latest button with these words."""
        buttons = [(sent_as, button) for sent_as, rows in self.keyboards.items() for [button] in rows]
        sent_as, data = [(one, button["callback_data"]) for one, button in buttons if label in button["text"]][-1]
        message = self.update(chat=chat, user=user, message_id=sent_as, **fields)["message"]
        return {
            "update_id": next(_ids),
            "callback_query": {"id": "7", "from": message["from"], "message": message, "data": data},
        }

    def edit(self, update, text, *, after=1):
        message = update["message"]
        return {
            "update_id": next(_ids),
            "edited_message": message | {"text": text, "edit_date": message["date"] + after},
        }


class Telegram(Fake):
    def reset(self):
        self.accounts = {}

    def new_account(self, bot_id=None):
        bot_id = bot_id or 8_000_000_000 + next(_ids)
        account = Account(bot_id, f"{bot_id}:{secrets.token_urlsafe(26)}", f"pet{bot_id}_bot")
        self.accounts[account.token] = account
        return account

    def parse_form(self, content_type, body):
        form = email.message_from_bytes(
            f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=email.policy.HTTP
        )
        params = {}
        for part in form.iter_parts():
            name, content = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
            params[name] = Upload(part.get_filename(), content) if part.get_filename() else json.loads(content)
        return params

    def handle(self, request, params):
        if request.path.startswith("/file/bot"):
            token, _, file_id = request.path.removeprefix("/file/bot").split("/")
            request.answer(200, self.accounts[unquote(token)].files[file_id])
            return
        token, method = request.path.removeprefix("/bot").split("/")
        if account := self.accounts.get(token):
            account.calls.append((method, params | {"at": time.monotonic()}))
            step = account.script[method].popleft() if account.script[method] else None
            result = step or self._result(account, method, params, request)
        else:
            result = Refuse(401, "Unauthorized")
        if result is HANG_UP:
            request.hang_up()
        elif isinstance(result, Refuse):
            request.answer(
                result.status, {"ok": False, "description": result.description, "parameters": result.parameters}
            )
        else:
            request.answer(200, {"ok": True, "result": result})

    def _result(self, account, method, params, request):
        match method:
            case "getMe":
                return {"id": account.id, "is_bot": True, "first_name": "Pet", "username": account.username}
            case "setWebhook" | "deleteWebhook":
                account.webhook = params
            case "getWebhookInfo":
                return {"url": account.webhook.get("url", ""), **account.troubles}
            case "getChatMember":
                return {"status": "administrator" if params["user_id"] in account.admins else "member"}
            case "getUpdates":
                return Refuse(409, "Conflict") if account.webhook else self._poll(account, params, request)
            case "getFile" if params["file_id"] not in account.files:
                return Refuse(400, "Bad Request: invalid file_id")
            case "getFile" if len(account.files[params["file_id"]]) > 20 << 20:
                return Refuse(400, "Bad Request: file is too big")
            case "getFile":
                return {"file_path": f"files/{params['file_id']}"}
            case "sendChatAction" | "sendMessageDraft" if is_direct_messages(params["chat_id"]):
                return Refuse(400, "Bad Request: not supported in channel direct messages chats")
            case "sendMessage":
                return self._send(account, params)
            case "sendPhoto" | "sendDocument":
                return self._send_file(account, method.removeprefix("send").lower(), params)
            case "getMyCommands":
                return account.menu
            case "setMyCommands" if not all(map(_is_a_command, params["commands"])) or len(params["commands"]) > 100:
                return Refuse(400, "Bad Request: BOT_COMMAND_INVALID")
            case "setMyCommands" | "deleteMyCommands":
                account.menu = params.get("commands", [])
        return True

    def _send_file(self, account, kind, params):
        if not isinstance(file := params[kind], Upload):
            known_as, file = account.uploads.get(file, (None, None))
            if known_as != kind:
                return Refuse(400, "Bad Request: wrong file identifier/HTTP URL specified")
        if kind == "photo" and len(file.content) > 10 << 20:
            return Refuse(413, "Request Entity Too Large")
        account.uploads[file_id := f"file{next(_ids)}"] = kind, file
        account.sent_files.append(params | {"kind": kind, "file": file})
        stored = {"file_id": file_id}
        return {"message_id": next(_ids), kind: [{"file_id": "thumbnail"}, stored] if kind == "photo" else stored}

    def _poll(self, account, params, request):
        """Waits for updates. As at Telegram, a second poll ends the first with a conflict."""
        account.open_poll, deadline = request, time.monotonic() + params.get("timeout", 0)
        for update in [update for update in list(account.unpolled) if update["update_id"] < params.get("offset", 0)]:
            account.unpolled.remove(update)
        while not account.unpolled and time.monotonic() < deadline:
            if request.caller_leaves_within(0.05):
                return HANG_UP
            if account.open_poll is not request:
                account.conflicts += 1
                return Refuse(409, "Conflict: terminated by other getUpdates request")
        return account.unpolled[:100]

    def _send(self, account, params):
        is_direct, length = is_direct_messages(params["chat_id"]), utf16(params["text"].rstrip())
        if is_direct and not params.get("direct_messages_topic_id"):
            return Refuse(400, "Bad Request: channel direct messages topic must be specified")
        if params.get("message_thread_id" if is_direct else "direct_messages_topic_id"):
            return Refuse(400, "Bad Request: the chat has no such topics")
        if not 0 < length <= 4096 or any(e["offset"] + e["length"] > length for e in params.get("entities", [])):
            return Refuse(400, "Bad Request: wrong text or entities")
        for url in (entity["url"] for entity in params.get("entities", []) if "url" in entity):
            if "." not in url.split("://")[-1].split("/")[0]:
                return Refuse(400, f"Bad Request: entity URL '{url}' is invalid: Wrong HTTP URL")
        keyboard = params.get("reply_markup", {}).get("inline_keyboard", [])
        if not all(0 < len(button["callback_data"].encode()) <= 64 for row in keyboard for button in row):
            return Refuse(400, "Bad Request: BUTTON_DATA_INVALID")
        message_id = next(_ids)
        if keyboard:
            account.keyboards[message_id] = keyboard
        account.sent.append(params)
        return {"message_id": message_id}


def _is_a_command(entry):
    return re.fullmatch(r"[a-z0-9_]{1,32}", entry["command"]) and 0 < len(entry["description"]) <= 256
