"""Running llama.cpp's server on a loopback port, with an API key that is generated at each start."""

import os
import secrets
import shutil
import socket
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import getproxies

from django.conf import settings
from django.core.management import CommandError

from apps.llm.routes import SWITCHED_OFF
from apps.llm.setup import OPENAI_URL
from apps.ops.binaries import LLAMA_CPP, installed_binaries
from apps.ops.preflight import is_healthy
from apps.ops.supervisor import Child, Supervisor

HOST = "127.0.0.1"
MODEL_TIMEOUT = 600  # On a CPU, a long prompt takes minutes to process.
SECONDS_TO_LOAD = 600
# Passed as environment variables, so that the user's environment can override them or add other llama.cpp options.
TUNING = {
    "LLAMA_ARG_N_PARALLEL": "2",  # Two slots, so that a reply does not wait for a running memory update.
    "LLAMA_ARG_CTX_SIZE": "16384",  # Shared by both slots. The model's default may take tens of gigabytes.
    "LLAMA_ARG_CACHE_RAM": "512",
    "LLAMA_ARG_REASONING": "off",
    "LLAMA_ARG_UI": "0",
    "LLAMA_ARG_ENDPOINT_SLOTS": "0",
    "LLAMA_LOG_VERBOSITY": "1",  # Only errors: warnings quote what the model wrote.
}
_PASSED_ON = ("LLAMA_", "GGML_", "CUDA_", "HIP_", "VK_", "OMP_", "LD_LIBRARY_PATH", "PATH", "HOME")


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@dataclass(frozen=True)
class LocalModel:
    weights: Path
    port: int = field(default_factory=_free_port)
    key: str = field(default_factory=lambda: secrets.token_hex(24), repr=False)

    @property
    def name(self) -> str:
        return self.weights.stem.replace(",", "-")  # To llama.cpp, a comma separates names.

    def start(self, supervisor: Supervisor, program: str) -> None:
        command = [
            program,
            "--model",
            str(self.weights),
            "--alias",
            self.name,
            "--host",
            HOST,
            "--port",
            str(self.port),
        ]
        # The key is not on the command line, which every user can read. None of Remembot's own keys is passed on.
        given = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON) and value}
        env = TUNING | given | {"LLAMA_API_KEY": self.key}
        supervisor.start(Child("llama.cpp", command, {"env": env}), grace=2)
        try:
            supervisor.wait_until(lambda: is_healthy(HOST, self.port, "/health"), "llama.cpp", SECONDS_TO_LOAD)
        except CommandError as error:
            raise CommandError(
                f"{error} {self.weights} may be cut short, too large for this machine's memory, or newer than this "
                "llama.cpp. Download it again, choose a smaller model, or set LLAMA_SERVER to a newer build."
            ) from None

    def settings_for_children(self) -> dict[str, str]:
        chosen = {"OPENAI_BASE_URL": f"http://{HOST}:{self.port}/v1", "OPENAI_API_KEY": self.key}
        chosen |= {"REPLY_MODEL": self.name, "BACKGROUND_MODEL": self.name, "PROVIDER_KIND": "other"}
        chosen["MODEL_TIMEOUT"] = os.environ.get("MODEL_TIMEOUT") or str(MODEL_TIMEOUT)
        for use in ("EMBEDDING", "TRANSCRIPTION"):
            chosen |= _own_provider(use) or {f"{use}_MODEL": SWITCHED_OFF}
        chosen |= _own_provider("WEB_SEARCH")
        if proxies := getproxies():  # Requests to the local model must not go through a proxy.
            chosen |= dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, (proxies.get("no"), HOST))))
        return chosen


def llama_server() -> str:
    if not (own := os.environ.get("LLAMA_SERVER")):
        return str(installed_binaries(LLAMA_CPP) / "llama-server")
    if not (found := shutil.which(Path(own).expanduser())):
        raise CommandError(f"LLAMA_SERVER is {own!r}, which is no program. Name your llama-server, or unset it.")
    return str(found)


def _own_provider(use: str) -> dict[str, str]:
    """Keeps a configured embedding, transcription or search provider, since the local model can only chat."""
    address, key = f"{use}_BASE_URL", f"{use}_API_KEY"
    set_up = any(map(os.environ.get, (f"{use}_MODEL", address, key)))
    if not (set_up and (getattr(settings, address) or getattr(settings, key))):
        return {}
    return {address: getattr(settings, address) or OPENAI_URL, key: getattr(settings, key) or "none"}
