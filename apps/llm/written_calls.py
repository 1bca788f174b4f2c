"""Tool calls that a model has written into its text, as happens when its server does not know the model's format."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from apps.llm.calls import Json

Call = tuple[str, Json]  # A tool's name and its arguments.

_MARKER = re.compile(
    r"""
      </?(?:\w{1,20}:)?(?:tool[_-]?(?:calls?|use|code)|function[_-]?calls?)(?:\s[^<>\n]{0,99})?>
    | <(?:\w{1,20}:)?(?:function|invoke)(?:=|\s+name=)
    | <[|｜](?=[^<>\n]{0,40}?(?:tool|DSML|python_|function|action_|call))[^<>\s]{1,60}>?
    | \[/?(?:TOOL_CALLS?|TOOL_REQUEST)\] | \bto=functions\. | \bfunctools(?=\[\s*\{) | ✿FUNCTION✿
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What stands around and between the names and arguments in the formats of the common open models.
_WRAPPING = re.compile(
    r"""
      </?[|｜][^<>\n]{1,60}> | <\w{1,20}\|> | \[CALL_ID\]\w+ | \[/?(?:TOOL_CALLS?|(?:END_)?TOOL_REQUEST|ARGS)\]
    | </?(?:\w{1,20}:)?(?:tool[_-]?(?:calls?|use|code)?|tools|function[_-]?calls?|function|invoke)>
    | <(?:\w{1,20}:|[|｜]+DSML[|｜]+)?(?:function|invoke|tool|tool_call)(?:=|\s+name=)"?
    | (?:assistant)?(?:commentary|analysis)?\ ?to=functions\. | functions\. | default_api\. | function(?=<[|｜])
    | functools | ✿[A-Z]+✿:? | print\( | ```\w* | `
    | \b(?:Action(?:\ Input)?|(?:Tool|Function)(?:\ call)?|Arguments|Parameters): | \[Call(?:ing|ed)(?:\ tool)?:?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_GLUE = re.compile(rf"""(?:{_WRAPPING.pattern}|:\d+|json|commentary|with|arguments|[\s:">(])*+""", _WRAPPING.flags)
_OPENING = re.compile(rf"(?:{_WRAPPING.pattern}|[\[<])(?:{_WRAPPING.pattern}|[\s\[<])*+\Z", _WRAPPING.flags)
_CODE = re.compile(r"```(?!tool_).*?(?:```|\Z)|```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_MENTION = re.compile(r"[.,;:)?]|[ -][^\W\d_]+[\s.,]")
_PARAMETER = re.compile(
    r"""\s*(?:
      <[^<>\s]{0,20}parameter(?:=|\s+name=)"?(\w+)[^<>]*>(.*?)</[^<>\s]{0,20}parameter>
    | <arg_key>(\w+)</arg_key>\s*<arg_value>(.*?)</arg_value>
    | <(\w+)>([^<]*)</\5>
    )""",
    re.VERBOSE | re.DOTALL,
)
_LABEL = re.compile(r"(?<![^\n])(?:name|tool|function|action): *\Z", re.IGNORECASE)
_MADE_UP_RESULT = re.compile(r"<[|｜]?(?:tool|function)[_▁](?:response|result|output)|\[TOOL_RESULTS\]|\nObservation:")
_REMAINS_OF_A_CALL = re.compile(r"[{}]|</?[a-z|｜]|\w\(|\b[a-z]+_[a-z]+\b(?![./@=])")
_NAME_KEYS = ("name", "tool", "tool_name", "function", "function_name", "action", "recipient_name")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "tool_input", "action_input")
_MOST_TRIES = 200  # Each try at reading JSON may run to the end of the text.
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


@dataclass(frozen=True)
class Written:
    before: str
    calls: list[Call] = field(default_factory=list)  # Empty unless every call could be read and names a known tool.
    after: str = ""


@dataclass(frozen=True)
class _Found:
    start: int
    end: int
    calls: list[Call]  # Empty if it cannot be read.


class CallFinder:
    def __init__(self, tools: list[Json], question: str = "") -> None:
        self._parameters = {one["function"]["name"]: one["function"]["parameters"]["properties"] for one in tools}
        self._name = rf"(?<![A-Za-z0-9_])({'|'.join(map(re.escape, self._parameters)) or '(?!)'})(?!\w)"
        # Whoever names a tool and asks for JSON or code wants to read the call.
        self._is_asked_for = bool(re.search(self._name, question) and re.search(r"(?i)json|code|код|[{(]", question))

    def find(self, text: str) -> Written | None:
        """The calls in the text and the words around them, or None if it has none."""
        code = [found.span() for found in _CODE.finditer(text)]
        marker = _first_marker(text, code)
        if marker is None and (self._is_asked_for or not re.search(self._name, text)):
            return None
        if marker is not None and (result := _MADE_UP_RESULT.search(text, marker)):
            text = text[: result.start()]
        found = _outside_programs(text, code, list(self._scan(text)))
        if not (starts := [one.start for one in found[:1]] + ([] if marker is None else [marker])):
            return None
        before = _without_opening(text[: min(starts)])
        edges = [min(starts), *(edge for one in found for edge in (one.start, one.end)), len(text)]
        around = (text[left:right] for left, right in zip(edges[::2], edges[1::2], strict=True))
        rest = (_WRAPPING.sub("", _MADE_UP_RESULT.split(piece)[0]) for piece in around)
        after = "\n\n".join(filter(None, (re.sub(r"\A[\s\[\]),;]+", "", piece).rstrip() for piece in rest)))
        if _REMAINS_OF_A_CALL.search(re.sub(r"https?://\S+", "", after)) or not all(one.calls for one in found):
            return Written(before)
        return Written(before, [call for one in found for call in one.calls], after) if found else Written(before)

    def safe_so_far(self, draft: str) -> str:
        """The draft up to where a call may be beginning."""
        starts = [len(draft)]
        suspects = [
            _MARKER.pattern,
            r"```tool_ | (?<![^\n])Action:\s*\Z",
            r"<[^<>\s]{0,40}(?:\s\w{0,4})?\Z | \[/?[A-Z_]{0,16}\Z | `+\w*\s*\Z | \bto=[a-z]*\Z",
        ]
        if self._parameters:
            suspects += [self._name, r"""\{\s*(?:["']|\Z)"""]
        starts += [found.start() for one in suspects if (found := re.search(one, draft, _MARKER.flags))]
        word = re.search(r"(?:(?<![^\n\[`.])|(?<=: ))\w{1,64}\Z", draft)
        if word and any(name.startswith(word[0]) for name in (*self._parameters, "Action")):
            starts.append(word.start())
        return draft if min(starts) == len(draft) else _without_opening(draft[: min(starts)])

    def _scan(self, text: str) -> Iterator[_Found]:
        opening, position = re.compile(rf"""{self._name}|(?:\[\s*)?\{{\s*["']"""), 0
        for _ in range(_MOST_TRIES):
            if not (start := opening.search(text, position)):
                return
            if found := self._after_name(text, start) if start[1] else self._in_json(text, start.start()):
                yield found
            position = found.end if found else start.end() if start[1] else _json_at(text, start.start())[1]

    def _in_json(self, text: str, start: int) -> _Found | None:
        value, end = _json_at(text, start)
        if value is not None:
            calls = self._calls_in(value)
            return _Found(start, end, [call for call in calls if call] if all(calls) else []) if any(calls) else None
        naming = re.compile(rf"""["'](?:{"|".join(_NAME_KEYS)})["']\s*:\s*["']{self._name}""")
        return _Found(start, len(text), []) if naming.search(text, start, start + 2000) else None

    def _calls_in(self, value: Any, depth: int = 0) -> list[Call | None]:
        """None stands for whatever is no call of a known tool."""
        if isinstance(value, list) and depth < 4:
            return [call for item in value for call in self._calls_in(item, depth + 1)]
        if not isinstance(value, dict) or depth >= 4:
            return [None]
        for key in ("tool_calls", "tool_call", "tool_uses", "function_call", "function", "action"):
            if isinstance(value.get(key), dict | list):
                return self._calls_in(value[key], depth + 1)
        if len(value) == 1 and (name := next(iter(value))) in self._parameters:
            value = {"name": name, "arguments": value[name]}
        names = {str(value.get(key)).removeprefix("functions."): key for key in _NAME_KEYS}
        if not (name := next((name for name in names if name in self._parameters), "")):
            return [None]
        if "description" in value and "description" not in self._parameters[name]:  # The tool's definition.
            return [None]
        rest = {key: given for key, given in value.items() if key != names[name]}
        if key := next((key for key in _ARGUMENT_KEYS if key in rest), ""):
            given = _json_at(rest[key], 0)[0] if isinstance(rest[key], str) else rest[key] or {}
            return [(name, given) if isinstance(given, dict) else (name, {key: rest[key]})]
        labels = {"id", "type"} - self._parameters[name].keys()
        return [(name, {key: given for key, given in rest.items() if key not in labels})]

    def _after_name(self, text: str, named: re.Match[str]) -> _Found | None:
        name, start = named[1], named.start()
        glue = _GLUE.match(text, named.end())
        position = glue.end() if glue else named.end()
        if text.startswith("{", position):
            given, end = _json_at(text, position)
            return _Found(start, end, [(name, given)] if isinstance(given, dict) else [])
        if text.startswith("(", named.end()):
            return _as_python(text, start, name)
        given, end = {}, named.end() + text.startswith('"', named.end())
        end += text.startswith(">", end)
        while parameter := _PARAMETER.match(text, end):
            key, written = (group for group in parameter.groups() if group is not None)
            is_text = self._parameters[name].get(key, {}).get("type") == "string"
            parsed, length = _json_at(written := written.strip(), 0)
            given[key], end = written if is_text or parsed is None or length < len(written) else parsed, parameter.end()
        closer = re.compile(rf"\s*</(?:{name}|function|[^<>\s]{{0,20}}(?:invoke|tool_call))>").match(text, end)
        if not (given or closer):
            label = _LABEL.search(text, max(start - 20, 0), start)
            return _Found(label.start(), len(text), []) if label and text.startswith("\n", named.end()) else None
        return _Found(start - (text[start - 1 : start] == "<"), closer.end() if closer else end, [(name, given)])


def _first_marker(text: str, code: list[tuple[int, int]]) -> int | None:
    """Where the first marker of a call is, passing over those that an answer only shows or speaks of."""
    edges = [0, *(edge for span in code for edge in span), len(text)]
    for left, right in zip(edges[::2], edges[1::2], strict=True):
        for found in _MARKER.finditer(text, left, right):
            if text[found.start() - 1 : found.start()] != " " or not _MENTION.match(text, found.end()):
                return found.start()
        if text.startswith(("```tool_code", "```tool_call"), right):
            return right
    return None


def _outside_programs(text: str, code: list[tuple[int, int]], found: list[_Found]) -> list[_Found]:
    """Leaves out what is only a part of a block of code."""
    for left, right in code if found else ():
        inside = [one for one in found if left <= one.start < right]
        if inside and re.search(r"\w", _WRAPPING.sub("", text[left : inside[0].start] + text[inside[-1].end : right])):
            found = [one for one in found if one not in inside]
    return found


def _without_opening(before: str) -> str:
    opening = _OPENING.search(before, max(len(before) - 300, 0))
    if opening and opening[0].startswith("```") and before.count("```", 0, opening.start()) % 2:
        return before[: opening.start() + 3]  # It closes an earlier block.
    return (before[: opening.start()] if opening else before).rstrip()


def _json_at(text: str, start: int) -> tuple[Any, int]:
    """The JSON value that begins here, or None, and where to read on."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start)
    except _UNREADABLE:
        return None, start + 1


def _as_python(text: str, start: int, name: str) -> _Found:
    """Reads `name(key="value")`. Nothing is evaluated."""
    end = start
    for _ in range(20):
        if not (end := text.find(")", end, start + 20_000) + 1):
            break
        with suppress(*_UNREADABLE):
            call = ast.parse(text[start:end], mode="eval").body
            if isinstance(call, ast.Call) and not call.args:
                given = {str(keyword.arg): _literal(keyword.value) for keyword in call.keywords}
                return _Found(start, end, [(name, json.loads(json.dumps(given)))])
    return _Found(start, text.find(")", start) + 1 or len(text), [])


def _literal(node: ast.expr) -> Any:
    """Models write JSON's constants in Python's calls too."""
    if isinstance(node, ast.Name) and node.id in ("true", "false", "null"):
        return json.loads(node.id)
    if isinstance(node, ast.List):
        return [_literal(item) for item in node.elts]
    if isinstance(node, ast.Dict):
        return {key and _literal(key): _literal(value) for key, value in zip(node.keys, node.values, strict=True)}
    return ast.literal_eval(node)
