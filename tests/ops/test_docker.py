"""No Docker engine is needed here, so this only keeps docker/ in step with the code that it runs."""

import re
import tomllib

import yaml
from django.conf import settings
from django.core.management import get_commands, load_command_class

from apps.ops.separate import NEEDED
from config import variables

DOCKER = settings.BASE_DIR / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
OURS = [service for service in SERVICES.values() if service["image"] == "remembot"]


def parsed(name, *arguments):
    return load_command_class(get_commands()[name], name).create_parser("remembot", name).parse_args(arguments)


def test_compose_runs_real_commands_for_every_process():
    options = [vars(parsed(*service["command"])) for service in OURS]
    assert {service["command"][0] for service in OURS} == {"prepare", "web", "worker", "beat", "poller"}
    assert {given["queue"] for given in options if "queue" in given} == set(settings.QUEUE_THREADS)


def test_proxy_and_health_check_go_where_the_web_server_listens():
    port = parsed(*SERVICES["web"]["command"]).port
    assert f"reverse_proxy web:{port} " in (DOCKER / "Caddyfile").read_text()
    assert f":{port}/healthz" in SERVICES["web"]["healthcheck"]["test"][-1]


def test_settings_are_real_and_the_example_asks_for_each_that_compose_needs():
    asked = set(re.findall(r"^(?:# )?([A-Z_]+)=", (DOCKER / "example.env").read_text(), re.MULTILINE))
    needed = set(re.findall(r"\$\{(\w+)", (DOCKER / "compose.yaml").read_text()))
    assert needed <= asked <= needed | variables.names
    assert all(set(NEEDED) <= service["environment"].keys() <= variables.names for service in OURS)


def test_image_gets_every_package_and_does_not_run_as_root():
    steps, project = (DOCKER / "Dockerfile").read_text(), (settings.BASE_DIR / "pyproject.toml").read_text()
    copied = {name for names in re.findall(r"^COPY (?!--)(.*) \S+$", steps, re.MULTILINE) for name in names.split()}
    assert set(tomllib.loads(project)["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]) <= copied
    assert copied == set(re.findall(r"^!(.*)", (settings.BASE_DIR / ".dockerignore").read_text(), re.MULTILINE))
    assert re.findall(r"^USER (.*)", steps, re.MULTILINE) == ["10001:10001"]
