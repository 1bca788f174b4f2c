"""Collecting a provider's answer to a chat call, whole or streamed."""

from dataclasses import dataclass, field

from apps.llm.calls import Json, ToolCallMessage
from apps.llm.errors import TooLarge
from apps.llm.failures import raise_if_an_error
from apps.llm.usage import read_usage

LONGEST_TEXT = 256 * 1024  # Sixteen characters for each token of the highest cap.


@dataclass
class Exchange:
    """The part of a provider's answer that has arrived so far."""

    key: str = field(repr=False)  # The API key, kept so that it can be redacted from error messages.
    pieces: list[str] = field(default_factory=list)
    deltas: list[Json] | None = None  # Collected only when the request offers tools.
    calling: ToolCallMessage | None = None
    refused: bool = False
    finish_reason: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    length: int = 0
    usage: Json = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def take(self, payload: Json) -> None:
        raise_if_an_error(payload, self.key)
        if isinstance(usage := payload.get("usage"), dict):
            # A stream may give the prompt's numbers in its first piece, and only the answer's in its last.
            self.usage |= {name: value for name, value in usage.items() if value}
            reported = read_usage(self.usage)
            self.input_tokens, self.output_tokens = reported.input, reported.output
            self.cached_tokens, self.cache_write_tokens = reported.cached, reported.written
        for choice in (payload.get("choices") or [])[:1]:
            said = choice.get("delta") or choice.get("message") or {}
            content = said.get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            self.length += len(piece := str(content))
            if self.length > LONGEST_TEXT:
                raise TooLarge
            self.pieces.append(piece)
            if self.deltas is not None:
                self.deltas.append(said)
            self.refused = self.refused or bool(said.get("refusal"))
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
