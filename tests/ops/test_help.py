import re

import pytest
from django.conf import settings

from tests.ops.running import Running


@pytest.mark.parametrize("arguments", [(), ("--help",)])
def test_help_lists_the_manuals_commands_with_nothing_running(tmp_path, model, telegram, arguments):
    result = Running(tmp_path, model, telegram).run(*arguments)
    listed = re.findall(r"^  (\w+) +[A-Z]", result.stdout, re.MULTILINE)
    table = (settings.BASE_DIR / "docs/operators/install.md").read_text().partition("## Check it")[0]
    documented = re.findall(r"`(\w+)", "".join(re.findall(r"^\| `.*?` \|", table, re.MULTILINE)))
    assert (result.returncode, sorted(listed)) == (0, sorted({*documented, "migrate"}))
