"""No ability switches this tool on: it is offered whenever the bot or the chat has a table for it."""

from pydantic import Field

from apps.assistant.tables import describe
from apps.assistant.tools.base import Result, Tool, Turn
from apps.core.errors import Refusal
from apps.llm.calls import Json
from apps.tables.columns import Column
from apps.tables.models import Table
from apps.tables.query import Query, Run
from apps.tables.storing import chunks_of, tables_for

NAMED = 15


class QueryTable(Tool, Query):
    """Find, count, sum, group or sort the rows of one of the TABLES, exactly and over all its rows. Text matches in any
    case and word form, but must be in the table's language."""

    name, seconds, most_in_a_turn = "query_table", 30, 12

    table: str = Field("", max_length=300, description="Its code, or words of its name.")

    @classmethod
    def definition(cls, turn: Turn) -> Json | None:
        if not (turn.context.retrieved.tables and (definition := super().definition(turn))):
            return None
        condition = definition["parameters"].pop("$defs")["Condition"]  # Some providers refuse references.
        del condition["title"]
        definition["parameters"]["properties"]["where"]["items"] = condition
        return definition

    def run(self, turn: Turn) -> Result:
        table = self._table(turn)
        chunks = list(chunks_of(table))
        rows, totals = (
            [one for chunk in chunks for one in chunk.rows],
            [one for chunk in chunks for one in chunk.totals],
        )
        source = table.document.source
        # Naming the message that brought the file makes this result expire with it.
        trace = {"table": str(table.id)} | ({"recalled": [source.seq]} if source else {})
        return Result(f"{table.name}: {Run(self, table.columns, rows, totals).answer()}", trace)

    def _table(self, turn: Turn) -> Table:
        tables = list(tables_for(turn.chat.bot_id, turn.chat.id))
        found = [one for one in tables if one.code in self.table.lower()]
        if not found:
            names = Column("", [one.name for one in tables])
            fitting = (names.equal_to(self.table) or names.containing(self.table)) if self.table else names.distinct
            found = [one for one in tables if one.name in fitting]
        if len(found) == 1:
            return found[0]
        listed = [describe(one) for one in (found or tables)[:NAMED]]
        if (more := len(found or tables) - NAMED) > 0:
            listed.append(f"There are {more} more.")
        problem = "Several tables fit." if found else "There is no such table."
        raise Refusal("\n".join([f"{problem} Give `table` one of these codes:", *listed]))


TOOLS: list[type[Tool]] = [QueryTable]
