"""`up --local-model`, with stand-ins for Hugging Face and for llama.cpp."""

import hashlib
import shlex
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from django.conf import settings as django_settings

from apps.ops.local_model.server import LocalModel
from apps.ops.local_model.weights import DEFAULT, choose
from tests.fakes.provider import Provider
from tests.fakes.server import Fake
from tests.fakes.telegram import Telegram
from tests.ops.running import Running
from tests.support import sets
from tests.waiting import eventually

REPOSITORY, _, FILE = DEFAULT.rpartition("/")


class Hub(Fake):
    def reset(self):
        self.repositories, self.requests = {}, []

    def handle(self, request, _):
        self.requests.append(path := unquote(urlsplit(request.path).path))
        owner, name, _, _, *file = path.removeprefix("/api/models").strip("/").split("/") + [""] * 3
        files = self.repositories.get(f"{owner}/{name}")
        if files is None:
            request.answer(404, {"error": "Repository not found"}, {"X-Error-Code": "RepoNotFound"})
        elif path.startswith("/api/"):
            request.answer(200, [{"type": "file", "path": one, "size": len(files[one]), "oid": "1"} for one in files])
        else:
            content = files["/".join(filter(None, file))]
            request.answer(200, content, {"X-Repo-Commit": "a" * 40, "ETag": hashlib.sha256(content).hexdigest()})


@pytest.fixture
def hub():
    return Hub()


@pytest.fixture
def provider():
    return Provider()


@pytest.fixture
def newcomer(tmp_path, hub, provider):
    """Has no provider and no key."""
    program = tmp_path / "llama-server"
    root, python = shlex.quote(str(django_settings.BASE_DIR)), shlex.quote(sys.executable)
    program.write_text(f'#!/bin/sh\ncd {root} && exec {python} -m tests.ops.llama_stand_in "$@"\n')
    program.chmod(0o700)
    running = Running(tmp_path, provider, Telegram())
    running.env = {name: value for name, value in running.env.items() if not name.startswith(("HF_", "OPENAI_"))}
    running.env |= {"LLAMA_SERVER": str(program), "HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hub")}
    running.env |= {"OPENAI_BASE_URL": "http://127.0.0.1:9", "HF_HUB_DISABLE_TELEMETRY": "1"}
    return running


@pytest.mark.system
def test_default_model_is_fetched_once_then_answers_remembers_and_is_restarted(newcomer, hub, provider):
    weights = b"GGUF" + urlsplit(provider.url).netloc.encode()
    hub.repositories[REPOSITORY] = {"README.md": b"", "other-Q8_0.gguf": b"", FILE: weights}
    newcomer.start("--local-model")
    try:
        assert f"Downloading {FILE}" in newcomer.log
        account = newcomer.new_bot(newcomer.new_key())
        llama = newcomer.child("llama_stand_in")
        key = llama.environ()["LLAMA_API_KEY"]
        assert key not in " ".join(llama.cmdline()) + newcomer.log
        assert [one.laddr.ip for one in llama.net_connections() if one.status == "LISTEN"] == ["127.0.0.1"]

        newcomer.kill_and_await("llama_stand_in")
        provider.next("memory", sets("Name", "Rex"))
        newcomer.write(account, "He is Rex")
        eventually(lambda: newcomer.write(account, "/memory") or "Name: Rex" in account.texts(), 60)
        assert (account.texts()[0], provider.calls[0].body["model"]) == ("re: He is Rex", Path(FILE).stem)

        doctor = newcomer.run("doctor")
        assert (doctor.returncode, "EMBEDDING_MODEL is off" in doctor.stdout) == (0, True), doctor.stdout
    finally:
        assert newcomer.stop() == []

    hub.requests.clear()
    assert "LLAMA_SERVER is" in newcomer.run("up", "--port", "0", "--local-model", REPOSITORY, LLAMA_SERVER="no").stderr
    assert hub.requests == []


def test_model_that_cannot_be_had_is_named_with_the_fix(newcomer, hub, tmp_path):
    hub.repositories = {"a/raw": {"model.safetensors": b""}, "a/b-GGUF": {"b-Q8_0.gguf": b"GGUF"}}
    (tmp_path / "page.gguf").write_text("<html>")
    for given, words in {
        "models/typo.gguf": f"There is no file {tmp_path}/models/typo.gguf",
        "page.gguf": "is not a GGUF model",
        "a/typo": "has no public repository a/typo",
        "https://huggingface.co/a/raw": "a/raw has no GGUF file",
        "a/b-GGUF:Q2_K": "as in a/b-GGUF/b-Q8_0.gguf",
        "https://huggingface.co/a/b-GGUF/resolve/main/b-Q8_0.gguf?download=true": "b-Q8_0.gguf may be cut short",
    }.items():
        done = newcomer.run("up", "--port", "0", "--local-model", given)
        assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr


PARTS = ["Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"]
FILES = ["README.md", "mmproj-Q4_K_M.gguf", "m-UD-Q4_K_M.gguf", "m-q4_k_m.gguf", "m-BF16.gguf", "m.F16.gguf", *PARTS]


@pytest.mark.parametrize(
    ("files", "wanted", "chosen"),
    [
        (FILES, "", ["m-q4_k_m.gguf"]),
        (FILES, "f16", ["m.F16.gguf"]),
        (FILES, "m-UD-Q4_K_M.gguf", ["m-UD-Q4_K_M.gguf"]),
        (FILES, "Q8_0", PARTS),
        (PARTS[:1], "", []),
        (["only.gguf", "mmproj.gguf"], "", ["only.gguf"]),
        (["a.gguf", "b.gguf"], "", []),
    ],
)
def test_the_right_files_of_a_repository_are_chosen(files, wanted, chosen):
    assert choose(files, wanted) == chosen


def test_embeddings_that_were_set_up_keep_their_own_provider(settings, monkeypatch):
    monkeypatch.setenv("EMBEDDING_MODEL", "vectors")
    monkeypatch.setenv("MODEL_TIMEOUT", "45")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    settings.EMBEDDING_BASE_URL, settings.EMBEDDING_API_KEY = "http://127.0.0.1:9/v1", "sk-1"
    chosen = LocalModel(Path("m.gguf")).settings_for_children()
    assert {name: value for name, value in chosen.items() if name.startswith(("EMBED", "TRANS", "MODEL"))} == {
        "EMBEDDING_BASE_URL": "http://127.0.0.1:9/v1",
        "EMBEDDING_API_KEY": "sk-1",
        "TRANSCRIPTION_MODEL": "none",
        "MODEL_TIMEOUT": "45",
    }
    assert chosen["no_proxy"].endswith("127.0.0.1")
