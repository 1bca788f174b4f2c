"""Plays chats of several days against a model, and scores the memory and the facts in the replies' prompts by code.

The messages and expectations were written by a model. The model is the configured one (OPENAI_BASE_URL, OPENAI_API_KEY,
REPLY_MODEL and BACKGROUND_MODEL, from the environment or .env), and nothing else outside is reached. The exit status
tells whether the run was completed, whatever it scored.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from django.core.management import CommandError

from apps.ops.embedded import socket_folder, start_postgres, start_redis
from apps.ops.management.commands.test import NOWHERE
from apps.ops.supervisor import Stopped, Supervisor
from config import settings, variables
from tests.scenarios.scenario import load, names


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.scenarios", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the scenarios to play; by default, all")
    parser.add_argument("--list", action="store_true", help="list the scenarios, and play none")
    parser.add_argument(
        "--replies",
        choices=("all", "scored", "none"),
        default="all",
        help="which replies the model writes: all (the default), those whose prompt is scored, or none. "
        "The others are a fixed short text. Prompts are scored in any case",
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="print every prompt and the model's raw answer")
    parser.add_argument("--base-url", help="in place of OPENAI_BASE_URL; the configured key is then not sent")
    parser.add_argument("--api-key", help="in place of OPENAI_API_KEY")
    parser.add_argument("--model", help="in place of both REPLY_MODEL and BACKGROUND_MODEL")
    parser.add_argument("--background-model", help="in place of BACKGROUND_MODEL")
    parser.add_argument("--timeout", type=int, default=1800, metavar="SECONDS", help="for one call; by default, 1800")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in names()]:
        parser.error(f"There is no scenario {unknown[0]!r}. Choose from: {', '.join(names())}.")
    if options.timeout < 1:
        parser.error("--timeout must be a whole number from 1 up.")
    # The product would take a malformed address for none, and call OpenAI instead.
    if options.base_url is not None:
        os.environ["OPENAI_BASE_URL"], variables.mistakes[:] = options.base_url, []
        if not variables.env("OPENAI_BASE_URL", variables.url(""), ""):
            parser.error("--base-url should look like http://127.0.0.1:8080/v1")
    elif mistakes := [mistake for mistake in variables.mistakes if mistake.startswith("OPENAI_BASE_URL")]:
        parser.error(mistakes[0])
    if not (options.list or options.base_url or options.api_key or settings.OPENAI_BASE_URL or settings.OPENAI_API_KEY):
        parser.error("No model is configured. Set OPENAI_API_KEY or OPENAI_BASE_URL, or give --base-url and --model.")
    return options


def model_variables(options):
    # A key is meant for its own provider only.
    is_elsewhere = options.base_url and options.base_url.rstrip("/") != settings.OPENAI_BASE_URL
    return {
        "OPENAI_BASE_URL": options.base_url or settings.OPENAI_BASE_URL,
        "OPENAI_API_KEY": options.api_key or ("" if is_elsewhere else settings.OPENAI_API_KEY),
        "PROVIDER_KIND": "" if is_elsewhere else settings.PROVIDER_KIND,
        "REPLY_REASONING_EFFORT": settings.REPLY_REASONING_EFFORT,
        "BACKGROUND_REASONING_EFFORT": settings.BACKGROUND_REASONING_EFFORT,
        "REPLY_MODEL": options.model or settings.REPLY_MODEL,
        "BACKGROUND_MODEL": options.background_model or options.model or settings.BACKGROUND_MODEL,
        "MODEL_TIMEOUT": str(options.timeout),  # Jobs' deadlines follow from it.
    }


def run(options):
    with (
        tempfile.TemporaryDirectory(prefix="remembot-scenarios-") as home,
        socket_folder() as sockets,
        Supervisor() as servers,
    ):
        # Of the developer's own settings, only the model's may reach the run.
        env = {name: value for name, value in os.environ.items() if name not in variables.names} | {
            **model_variables(options),
            "DJANGO_SETTINGS_MODULE": "config.settings",
            "REMEMBOT_HOME": home,
            "REMEMBOT_IGNORE_DOTENV": "1",
            "DATABASE_URL": start_postgres(servers, Path(home), sockets, durable=False),
            "REDIS_URL": start_redis(servers, sockets),
            "SECRET_KEY": "for-scenarios",
            "ENCRYPTION_KEYS": "for-scenarios",
            "ALLOWED_HOSTS": "testserver",
            "LOG_FORMAT": "text",
            "API_REQUESTS_PER_MINUTE": "1000000",
            "CHAT_MESSAGES_PER_MINUTE": "1000000",
            "EMBEDDING_MODEL": "none",
            "TRANSCRIPTION_MODEL": "none",
            "TELEGRAM_API_URL": NOWHERE,
            "STRIPE_API_URL": NOWHERE,
        }
        chosen = list(dict.fromkeys(options.names)) or names()
        task = json.dumps({"names": chosen, "replies": options.replies, "verbose": options.verbose})
        command = [sys.executable, "-m", "tests.scenarios.run", task]
        return subprocess.run(command, env=env, cwd=settings.BASE_DIR, check=False).returncode


def main():
    options = parse_options()
    if options.list:
        for scenario in map(load, options.names or names()):
            messages, days = sum(bool(step.user) for step in scenario.steps), {s.at.date() for s in scenario.steps}
            print(f"{scenario.name:16}{messages:3} messages on {len(days)} days. {scenario.description}")
        return
    try:
        sys.exit(run(options))
    except Stopped:
        sys.exit("Interrupted.")
    except CommandError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
