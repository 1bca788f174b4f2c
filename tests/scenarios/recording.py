"""Noting each request as it leaves for the model, and answering in the model's place where that is asked for."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

from apps.core.text import estimate_tokens
from apps.llm import transport
from apps.llm.errors import ModelError
from tests.scenarios.scoring import text_of


@dataclass
class Call:
    messages: list
    is_reply: bool
    is_real: bool
    answer: str = ""
    failure: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0


class Recorder:
    def __init__(self, system_prompt, *, verbose):
        self.calls = []
        self.fixed_reply = None
        self._system_prompt, self._verbose, self._send = system_prompt.strip(), verbose, transport.send

    @contextmanager
    def listening(self):
        with mock.patch.object(transport, "send", self._record):
            yield self

    def _record(self, route, body, exchange, *, seconds):
        if threading.current_thread().name == "template-probe":
            self._send(route, body, exchange, seconds=seconds)
            return
        # No background call starts with the owner's system prompt.
        is_reply = text_of(body["messages"][0]).lstrip().startswith(self._system_prompt)
        self.calls.append(call := Call(body["messages"], is_reply, is_real=not (is_reply and self.fixed_reply)))
        self._show(f"{'REPLY' if is_reply else 'BACKGROUND'} PROMPT for {route.model}", _transcript(call.messages))
        if not call.is_real:
            exchange.take({"choices": [{"message": {"content": self.fixed_reply}, "finish_reason": "stop"}]})
            self._show("FIXED ANSWER", self.fixed_reply)
            return
        started = time.monotonic()
        try:
            self._send(route, body, exchange, seconds=seconds)
        except ModelError as error:
            call.failure = f"{error.cause} {error.detail}".strip()
            print(f"    The model's call failed: {call.failure}", flush=True)
            raise
        finally:
            call.answer, call.seconds = exchange.text, time.monotonic() - started
            call.input_tokens, call.output_tokens = exchange.input_tokens, exchange.output_tokens
            if call.answer and not call.input_tokens:  # Some providers report no usage.
                call.input_tokens = estimate_tokens(json.dumps(call.messages, ensure_ascii=False))
                call.output_tokens = estimate_tokens(call.answer)
            self._show(f"ANSWER, {call.input_tokens} + {call.output_tokens} tokens, {call.seconds:.0f} s", call.answer)

    def _show(self, heading, text):
        if self._verbose:
            print(f"\n======== {heading}\n{text}\n", flush=True)


def _transcript(messages):
    return "\n".join(f"-------- {message['role']}\n{text_of(message)}" for message in messages)
