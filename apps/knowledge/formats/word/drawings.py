"""The words and figures of charts and SmartArt. Word keeps a copy of them beside the drawing."""

from typing import Any

from apps.knowledge.formats.passages import Block, Row, Table
from apps.knowledge.formats.word.package import number

DEEPEST_DIAGRAM = 10


def chart_blocks(chart: Any, page: int | None) -> list[Block | Table]:
    """A table with a column for each series. Empty if the chart holds no copy of its data."""
    title = ", ".join(filter(None, map(_words, chart.iter("{*}title"))))
    names: list[str] = []
    rows: dict[tuple[int, str], dict[int, str]] = {}
    for column, series in enumerate(chart.iter("{*}ser")):
        names.append(_words(series.find("{*}tx")))
        labels, values = _points(series, "cat", "xVal"), _points(series, "val", "yVal")
        for at in sorted(labels | values):
            rows.setdefault((at, labels.get(at, str(at + 1))), {})[column] = values.get(at, "")
    body = [Row([label, *(row.get(at, "") for at in range(len(names)))], page) for (_, label), row in rows.items()]
    return [Table(["", *names], body, title, page)] if body else []


def diagram_blocks(diagram: Any, page: int | None) -> list[Block | Table]:
    """A line for each shape, after the shapes that it stands under."""
    texts = {point.get("modelId"): _words(point) for point in diagram.iter("{*}pt")}
    links = (link for link in diagram.iter("{*}cxn") if link.get("type", "parOf") == "parOf")
    parents = {link.get("destId"): link.get("srcId") for link in links}
    blocks: list[Block | Table] = []
    for key in filter(texts.get, texts):
        path = [key]
        while path[0] in parents and len(path) < DEEPEST_DIAGRAM:
            path.insert(0, parents[path[0]])
        blocks.append(Block(" › ".join(filter(None, map(texts.get, path))), page))
    return blocks


def _words(element: Any) -> str:
    lines = () if element is None else element.iter("{*}p", "{*}v")
    return " ".join("".join(one.text or "" for one in line.iter("{*}t", "{*}v")) for line in lines).strip()


def _points(series: Any, *kinds: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for point in (point for kind in kinds for point in series.iterfind(f"{{*}}{kind}//{{*}}pt")):
        at = number(point.get("idx", ""), 0)
        points[at] = f"{_words(point)} {points.get(at, '')}".strip()  # A label may have several levels.
    return points
