"""Running the readers in the test's own process."""

import tempfile
import uuid

from apps.knowledge.formats import read_file


def records_of(content, name="file"):
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        return list(read_file(file.name, name, str(uuid.uuid4())))


def text_of(content, name="file"):
    """Every passage, under its heading if it has one."""
    passages = [record for record in records_of(content, name) if "text" in record]
    return "\n".join(f"# {one['heading']}\n{one['text']}" if one["heading"] else one["text"] for one in passages)
