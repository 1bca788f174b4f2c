"""An OpenAI-compatible provider that records its calls and follows a script."""

import itertools
import json
import re
import secrets
import time
import zlib
from collections import deque
from dataclasses import dataclass, field

from tests.fakes.server import Fake

KINDS = {
    "memory": "You keep a chat's memory",
    "summary": "You keep the summary",
    "compaction": "A chat's memory has grown",
    "forget": "A user asks a bot to forget",
    "check": "Say OK.",
    "template": "This is a test of the chat template.",
    "rule": "A user has asked a bot to remember",
    "split": "Below is a bot's system prompt",
    "tags": "You tag the messages",
    "photos": "Describe ",
    "cards": "You keep index cards",
    "widen": "You choose search words",
    "judge": "You pick the messages",
}
UNSCRIPTED = {
    "memory": {"set": [], "remove": []},
    "summary": {"known": ["a summary"], "discussing": []},
    "compaction": {"shortened": []},
    "forget": {"ids": [], "words": []},
    "rule": {"rules": [], "asks_more": True},
    "split": {"rules": []},
    "tags": {"tags": []},
    "cards": {"subjects": [], "statements": []},
    "widen": {"words": [], "about_silence": False, "date_is_subject": False},
    "judge": {"matches": []},
    "photos": "a photo",
    "transcription": "something said",
    "web": {"output": []},
}
# The stand-in for meaning: words of one group point the same way.
RELATED = (("pet", "puppy", "питом", "щен"), ("car", "tyre"))


def vector_of(text, size=64):
    vector = [0.0] * size
    for word in re.findall(r"\w+", text.lower()):
        groups = [number for number, group in enumerate(RELATED) if word.startswith(group)]
        place = groups[0] if groups else len(RELATED) + zlib.crc32(word.encode()) % (size - len(RELATED))
        vector[place] += 10 if groups else 1
    return vector


def words_in(message):
    content = message["content"] or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


@dataclass
class Say:
    content: object
    finish: str | None = "stop"
    refusal: str | None = None
    seconds: float = 0
    usage: bool | dict = True
    hold: object = None  # An event, for which a stream waits halfway.
    calls: list = field(default_factory=list)
    extras: dict = field(default_factory=dict)  # What a provider adds to its message.


def tool_call(name, arguments, **extras):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    function = {"name": name, "arguments": written}
    return {"id": f"call_{secrets.token_hex(4)}", "type": "function", "function": function, **extras}


def use(tool, /, **arguments):
    return use_all((tool, arguments))


def use_all(*calls):
    return Say("", "tool_calls", calls=[tool_call(*call) for call in calls])


def web_answer(text, *addresses):
    """As OpenAI's Responses API gives it."""
    notes = [{"type": "url_citation", "url": address, "title": "A page"} for address in addresses]
    message = {"type": "message", "content": [{"type": "output_text", "text": text, "annotations": notes}]}
    return {"output": [{"type": "web_search_call"}, message], "usage": {"input_tokens": 900, "output_tokens": 40}}


@dataclass
class Raw:
    """An answer that is sent exactly as it is given."""

    status: int
    body: object


@dataclass
class Fail:
    status: int
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    body: dict
    path: str = ""
    headers: dict = field(default_factory=dict)
    usage: dict | None = None

    @property
    def key(self):
        return self.headers["authorization"].removeprefix("Bearer ")

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        """The first system message, and the late one with the memory and the time."""
        return "\n".join(words_in(one) for one in self.messages if one["role"] == "system")

    @property
    def last(self):
        return words_in(self.messages[-1])

    @property
    def said(self):
        """All but the system messages, with their parts joined."""
        dialog = (one for one in self.messages if one["role"] != "system")
        return [one | {"content": one["content"] and words_in(one)} for one in dialog]

    @property
    def dialog(self):
        """The same without the date markers."""
        return [one | {"content": re.sub(r"⟦.*?⟧\n?", "", words_in(one))} for one in self.said]

    @property
    def images(self):
        parts = [
            part for message in self.messages if isinstance(message["content"], list) for part in message["content"]
        ]
        return [part["image_url"]["url"] for part in parts if "image_url" in part]

    @property
    def text(self):
        return "\n".join(map(words_in, self.messages))

    @property
    def tools(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools", ())}

    @property
    def results(self):
        """Of the tool calls that it is to go on from."""
        last = itertools.takewhile(lambda message: message["role"] == "tool", reversed(self.messages))
        return [message["content"] for message in last][::-1]

    @property
    def kind(self):
        if self.path.endswith("/responses"):
            return "web"
        if self.path.endswith("/embeddings"):
            return "embedding"
        if self.path.endswith("/audio/transcriptions"):
            return "transcription"
        first = words_in(self.messages[0])
        return next((kind for kind, opening in KINDS.items() if first.startswith(opening)), "reply")

    @property
    def numbered(self):
        """The `[n] text` lines of the material, by number."""
        return {int(number): text for number, text in re.findall(r"^\[(\d+)\] (.*)", self.last, re.MULTILINE)}


class Provider(Fake):
    """Unscripted, a reply is "re: " and the last message, and a background answer changes nothing."""

    def reset(self):
        self.calls, self._next, self._always = [], {}, {}
        self.cache = None  # With a PromptCache, usage is counted from the prompt and the answer.

    def next(self, kind, *steps):
        """A step is text, JSON, Say, Fail, Raw, or a function from the Call to one of those or None."""
        self._next.setdefault(kind, deque()).extend(steps)

    def always(self, kind, step):
        self._always[kind] = step

    def seen(self, kind):
        return [call for call in self.calls if call.kind == kind]

    def parse(self, body):
        if not body.startswith(b"--"):
            return super().parse(body)
        parts = re.findall(rb'name="(\w+)"(?:; filename="([^"]*)")?.*?\r\n\r\n(.*?)\r\n--', body, re.DOTALL)
        return {name.decode(): (file.decode(), value) if file else value.decode() for name, file, value in parts}

    def handle(self, request, body):
        self.calls.append(call := Call(body, request.path, {k.lower(): v for k, v in request.headers.items()}))
        step = self._next[call.kind].popleft() if self._next.get(call.kind) else self._always.get(call.kind)
        step = step(call) if callable(step) else step
        if step is None and call.kind == "embedding":
            step = [*map(vector_of, body["input"])]
        elif step is None:
            step = UNSCRIPTED.get(call.kind) or f"re: {call.last}"
        if isinstance(step, Raw):
            request.answer(step.status, step.body)
            return
        if isinstance(step, Fail):
            self._fail(request, step)
            return
        if call.kind == "embedding":
            data = [{"index": index, "embedding": vector} for index, vector in enumerate(step)]
            request.answer(200, {"data": data[::-1], "usage": {"prompt_tokens": 5}})
            return
        if call.kind == "transcription":
            request.answer(200, {"text": step})
            return
        if call.kind == "web":
            request.answer(200, step)
            return
        say = step if isinstance(step, Say) else Say(step)
        text = say.content if isinstance(say.content, str) else json.dumps(say.content, ensure_ascii=False)
        counted = {"prompt_tokens": 11, "completion_tokens": 7} if say.usage is True else say.usage
        if self.cache:
            counted = call.usage = self.cache.usage(body) | {"completion_tokens": len(text.encode()) // 4}
        usage = {"usage": counted} if counted else {}
        if body.get("stream"):
            self._stream(request, say, text, usage)
        else:
            time.sleep(say.seconds)
            message = {"content": text, "refusal": say.refusal, "tool_calls": say.calls or None, **say.extras}
            choice = {"message": message, "finish_reason": say.finish}
            request.answer(200, {"choices": [choice], **usage})

    def _fail(self, request, fail):
        request.answer(fail.status, {"error": {"message": "failed"} | fail.error}, fail.headers)

    def _stream(self, request, say, text, usage):
        request.send_response(200)
        request.send_header("Content-Type", "text/event-stream")
        request.send_header("Connection", "close")
        request.end_headers()

        def emit(event):
            request.wfile.write(f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode())

        size = len(text) // 10 + 1
        for start in range(0, size * 10, size):
            time.sleep(say.seconds / 10)
            if say.hold and start == size * 5:
                say.hold.wait(60)
            emit({"choices": [{"delta": {"content": text[start : start + size], "refusal": say.refusal}}]})
        for name, value in say.extras.items():
            for piece in (value[:3], value[3:]):
                emit({"choices": [{"delta": {name: piece}}]})
        for index, call in enumerate(say.calls):
            written = call["function"]["arguments"]
            opening = call | {"function": call["function"] | {"arguments": written[:5]}}
            for piece in (opening, {"function": {"arguments": written[5:]}}):
                emit({"choices": [{"delta": {"tool_calls": [piece | {"index": index}]}}]})
        if say.finish:
            emit({"choices": [{"delta": {}, "finish_reason": say.finish}]})
            emit({"choices": [], **usage})
            request.wfile.write(b"data: [DONE]\n\n")
