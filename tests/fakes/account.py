"""Telegram as a signed-in account sees it, behind Telethon's own client.

Only the connection is replaced. Requests, answers and errors are Telethon's real types, and its own code pages through
them.
"""

import copy
import os
from collections import deque
from datetime import UTC, datetime

from django.utils import timezone
from telethon import TelegramClient, errors, functions, types, utils
from telethon.crypto import AuthKey
from telethon.password import check_prime_and_good

CODE, START = "12345", datetime(2024, 1, 1, tzinfo=UTC)
# The one prime that Telethon accepts without a primality test.
PRIME = bytes(next(one for one in check_prime_and_good.__code__.co_consts if isinstance(one, tuple)))


def user(number, name, **more):
    return types.User(number, access_hash=number * 7, first_name=name, **more)


def supergroup(number, title):
    return types.Channel(number, title, types.ChatPhotoEmpty(), START, megagroup=True, access_hash=number * 7)


class Network:
    def __init__(self):
        self.me, self.password, self.wrong_passwords = user(1, "Boris", is_self=True), False, 0
        self.sent_code, self.whole = None, {}  # By chat and id, the rich messages that a history holds only a part of.
        self.entities, self.histories = {1: self.me}, {}
        self.keys, self.routes, self.requests = {}, [], []  # A key is "password" or "in".
        self.broken_routes, self.refusals, self.failures = set(), {}, deque()

    def say(self, chat, text, sender=None, **more):
        """With no sender, the account's own user says it."""
        for entity in filter(None, (chat, sender)):
            self.entities[utils.get_peer_id(entity)] = entity
        history = self.histories.setdefault(utils.get_peer_id(chat), [])
        number, in_private = len(history) + 1, isinstance(chat, types.User)
        origin = None if in_private else utils.get_peer(sender or self.me)
        common = {"id": number, "peer_id": utils.get_peer(chat), "date": more.pop("date", timezone.now())}
        kind, more = (types.MessageService, more) if "action" in more else (types.Message, more | {"message": text})
        history.append(kind(**common, from_id=origin, out=sender is None, **more))

    def say_rich(self, chat, blocks, sender=None, *, shown=None):
        """With `shown`, the history holds only that many of the blocks."""
        self.say(chat, "", sender, rich_message=types.RichMessage(blocks[:shown], [], [], part=shown is not None))
        whole = copy.copy(self.histories[peer := utils.get_peer_id(chat)][-1])
        whole.rich_message = types.RichMessage(blocks, [], [])
        self.whole[peer, whole.id] = whole

    def asked(self, kind):
        return [request for request in self.requests if isinstance(request, kind)]

    def client_class(network):
        class Client(TelegramClient):
            async def connect(self):
                network.routes.append(route := self._proxy and self._proxy[:3])
                if route and route[-1 if isinstance(route[-1], int) else 1] in network.broken_routes:
                    raise ConnectionError("Connection to Telegram failed 0 time(s)")
                if not self.session.auth_key:
                    self.session.set_dc(2, "127.0.0.1", 1)
                    self.session.auth_key = AuthKey(os.urandom(256))
                if me := await self.get_me():
                    await self._on_login(me)

            async def disconnect(self):
                pass

            async def _call(self, sender, request, **_):
                await request.resolve(self, utils)
                bytes(request)
                network.requests.append(request)
                return network.answer(request, self.session.auth_key.key)

        return Client

    def answer(self, request, key):
        match request:
            case functions.auth.SendCodeRequest(phone_number=phone):
                if phone.startswith("0"):
                    raise errors.PhoneNumberInvalidError(request)
                self._fail(request)
                return self.sent_code or types.auth.SentCode(types.auth.SentCodeTypeApp(5), f"hash of {key[:4].hex()}")
            case functions.auth.SignInRequest():
                if (request.phone_code, request.phone_code_hash) != (CODE, f"hash of {key[:4].hex()}"):
                    raise errors.PhoneCodeInvalidError(request)
                self.keys[key] = "password" if self.password else "in"
            case functions.account.GetPasswordRequest():
                return self._challenge()
            case functions.auth.CheckPasswordRequest():
                if self.wrong_passwords:
                    self.wrong_passwords -= 1
                    raise errors.PasswordHashInvalidError(request)
                self.keys[key] = "in"
        if self.keys.get(key) != "in":
            waiting = self.keys.get(key) == "password"
            raise (errors.SessionPasswordNeededError if waiting else errors.AuthKeyUnregisteredError)(request)
        return self._signed_in(request, key)

    def _signed_in(self, request, key):
        people = [one for one in self.entities.values() if isinstance(one, types.User)]
        known = {"users": people, "chats": [one for one in self.entities.values() if one not in people]}
        match request:
            case functions.auth.SignInRequest() | functions.auth.CheckPasswordRequest():
                return types.auth.Authorization(self.me)
            case functions.auth.LogOutRequest():
                return self.keys.pop(key) and types.auth.LoggedOut()
            case functions.users.GetUsersRequest():
                return [self.me]
            case functions.updates.GetStateRequest():
                return types.updates.State(1, 1, START, 1, 0)
            case functions.updates.GetDifferenceRequest():
                return types.updates.DifferenceEmpty(START, 1)
            case functions.messages.GetDialogsRequest():
                peers = list(self.histories)
                start = peers.index(utils.get_peer_id(request.offset_peer)) + 1 if request.offset_id else 0
                tops = [self.histories[peer][-1] for peer in peers[start : start + request.limit]]
                dialogs = [*map(self._dialog, tops), types.DialogCommunity(1, types.PeerNotifySettings())]
                return types.messages.DialogsSlice(len(peers), dialogs, tops, **known)
            case functions.messages.GetHistoryRequest():
                peer = utils.get_peer_id(request.peer)
                assert getattr(request.peer, "access_hash", None) == getattr(self.entities[peer], "access_hash", None)
                self._fail(request, self.refusals.get(peer))
                latest_first = self.histories[peer][::-1]
                start = sum(one.id >= request.offset_id for one in latest_first) + request.add_offset
                page = latest_first[max(start, 0) : max(start + request.limit, 0)]
                return types.messages.MessagesSlice(len(latest_first), page, [], **known)
            case functions.messages.GetRichMessageRequest():
                self._fail(request)
                if not (whole := self.whole.get((utils.get_peer_id(request.peer), request.id))):
                    raise errors.MessageIdInvalidError(request)
                return types.messages.Messages([whole], [], **known)
        raise AssertionError(f"Sync has no business asking {request}")

    def _fail(self, request, failure=None):
        if failure := failure or (self.failures.popleft() if self.failures else None):
            raise failure(request)

    def _dialog(self, top):
        counts = dict.fromkeys(("read_inbox_max_id", "read_outbox_max_id", "unread_count", "unread_mentions_count"), 0)
        counts |= {"unread_reactions_count": 0, "unread_poll_votes_count": 0}
        return types.Dialog(top.peer_id, top.id, notify_settings=types.PeerNotifySettings(), **counts)

    def _challenge(self):
        algo = types.PasswordKdfAlgoSHA256SHA256PBKDF2HMACSHA512iter100000SHA256ModPow(b"a", b"b", 3, PRIME)
        public = pow(3, int.from_bytes(os.urandom(256)), int.from_bytes(PRIME)).to_bytes(256)
        unknown = types.SecurePasswordKdfAlgoUnknown()
        return types.account.Password(algo, unknown, b"", has_password=True, current_algo=algo, srp_B=public, srp_id=1)
