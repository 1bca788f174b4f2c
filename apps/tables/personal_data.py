from apps.privacy.registry import PersonalData


class TableData(PersonalData):
    """Tables go with their document. `knowledge` forgets in them and exports them along with its passages."""

    holds = ("tables.Table", "tables.Chunk")
    holds_none = {"tables.Omission": "Only counts."}
