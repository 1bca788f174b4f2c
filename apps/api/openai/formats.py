"""An answer as each of OpenAI's two APIs writes it, whole and as a stream of events."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from apps.api.openai.answers import Answer
from apps.api.openai.questions import Question

Json = dict[str, Any]


class Format:
    messages_field: str

    def __init__(self, question: Question, answer: Answer) -> None:
        self._question, self._answer = question, answer
        self._id, self._created = answer.message.id.hex, int(answer.message.sent_at.timestamp())

    def whole(self) -> Json:
        raise NotImplementedError

    def opening(self) -> Iterator[str]:
        raise NotImplementedError

    def piece(self, text: str) -> str:
        raise NotImplementedError

    def ending(self) -> Iterator[str]:
        raise NotImplementedError

    def failure(self, body: Json) -> str:
        raise NotImplementedError

    def _usage(self, read: str, written: str) -> Json:
        """A command's answer took no tokens."""
        used = self._answer.usage
        reads, writes, cached = (used.input_tokens, used.output_tokens, used.cached_tokens) if used else (0, 0, 0)
        details = {f"{read}_details": {"cached_tokens": cached}, f"{written}_details": {"reasoning_tokens": 0}}
        return {read: reads, written: writes, "total_tokens": reads + writes, **details}


class ChatFormat(Format):
    messages_field = "messages"

    def whole(self) -> Json:
        message = {"role": "assistant", "content": self._answer.text, "refusal": None}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
        return self._object("chat.completion", choices=[choice], usage=self._tokens)

    def opening(self) -> Iterator[str]:
        yield self._chunk({"role": "assistant", "content": ""})

    def piece(self, text: str) -> str:
        return self._chunk({"content": text})

    def ending(self) -> Iterator[str]:
        yield self._chunk({}, "stop")
        if self._question.stream_usage:
            yield _data(self._object("chat.completion.chunk", choices=[], usage=self._tokens))
        yield "data: [DONE]\n\n"

    def failure(self, body: Json) -> str:
        return _data(body)

    @property
    def _tokens(self) -> Json:
        return self._usage("prompt_tokens", "completion_tokens")

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        return _data(self._object("chat.completion.chunk", choices=[choice]))

    def _object(self, kind: str, **more: Any) -> Json:
        known = {"id": f"chatcmpl-{self._id}", "created": self._created, "model": self._question.model}
        return {"object": kind, **known, **more}


class ResponseFormat(Format):
    """The Responses API, which n8n's OpenAI nodes call by default."""

    messages_field = "input"

    def __init__(self, question: Question, answer: Answer) -> None:
        super().__init__(question, answer)
        self._numbers = itertools.count()
        self._place = {"item_id": f"msg_{self._id}", "output_index": 0, "content_index": 0}

    def whole(self) -> Json:
        output = [self._item("completed", [_part(self._answer.text)])]
        return self._response("completed", output, self._usage("input_tokens", "output_tokens"))

    def opening(self) -> Iterator[str]:
        yield self._event("response.created", response=self._response("in_progress", [], None))
        yield self._event("response.output_item.added", output_index=0, item=self._item("in_progress", []))
        yield self._event("response.content_part.added", **self._place, part=_part(""))

    def piece(self, text: str) -> str:
        return self._event("response.output_text.delta", **self._place, delta=text, logprobs=[])

    def ending(self) -> Iterator[str]:
        text, whole = self._answer.text, self.whole()
        yield self._event("response.output_text.done", **self._place, text=text, logprobs=[])
        yield self._event("response.content_part.done", **self._place, part=_part(text))
        yield self._event("response.output_item.done", output_index=0, item=whole["output"][0])
        yield self._event("response.completed", response=whole)

    def failure(self, body: Json) -> str:
        return self._event("error", **body, **{name: body["error"][name] for name in ("code", "message", "param")})

    def _response(self, status: str, output: list[Json], usage: Json | None) -> Json:
        known = {"id": f"resp_{self._id}", "created_at": self._created, "model": self._question.model}
        no_tools = {"tools": [], "tool_choice": "none", "parallel_tool_calls": False}
        state = {"status": status, "error": None, "incomplete_details": None}
        return {"object": "response", **known, **state, "output": output, "usage": usage, **no_tools}

    def _item(self, status: str, content: list[Json]) -> Json:
        return {"type": "message", "id": f"msg_{self._id}", "role": "assistant", "status": status, "content": content}

    def _event(self, kind: str, **more: Any) -> str:
        return f"event: {kind}\n" + _data({"type": kind, "sequence_number": next(self._numbers), **more})


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}


def _data(event: Json) -> str:
    return f"data: {json.dumps(event)}\n\n"
