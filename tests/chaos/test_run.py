"""A short chaos run: two sets of processes, PgBouncer and TLS, and every kind of fault once."""

import subprocess
import sys

import pytest
from django.conf import settings

from tests.chaos.faults import plan
from tests.chaos.servers import PGBOUNCER


@pytest.mark.system
def test_guarantees_hold_while_everything_breaks(tmp_path):
    command = [sys.executable, "-m", "tests.chaos", "--messages", "200", "--rate", "5", "--logs", str(tmp_path)]
    command += [] if PGBOUNCER else ["--direct"]
    done = subprocess.run(command, cwd=settings.BASE_DIR, capture_output=True, text=True, timeout=1200)
    assert (done.returncode, "Messages acknowledged: 200\n" in done.stdout) == (0, True), done.stdout + done.stderr


def test_seed_decides_the_faults_and_a_short_run_has_every_kind():
    short, same, other, long = (plan(*given, 2, ["web"]) for given in ((1, 10), (1, 10), (2, 10), (1, 1000)))
    assert short == same != other
    assert {str(fault) for fault in short} == {str(fault) for fault in long}
