"""Complete sets of Remembot's separate commands, which share nothing but Postgres and Redis."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2

from apps.ops.supervisor import Child
from tests.ops.running import REMEMBOT, free_port

PLENTY = str(10**9)


class Machines:
    def __init__(self, keeper, folder, servers, provider, telegram, *, count, polling):
        self._keeper, self._folder, self._telegram = keeper, folder, telegram
        self.ports = {number: free_port() for number in range(1, count + 1)}
        self.roles = ["web", "worker replies", "worker background", "beat", *["poller"] * polling]
        self.http = httpx2.Client(trust_env=False, timeout=60)
        # Nothing of the developer's own environment, least of all a real key or address.
        self._env = {
            "PATH": os.defpath,
            "REMEMBOT_IGNORE_DOTENV": "1",
            "DATABASE_URL": servers.database_url,
            "REDIS_URL": servers.redis_url,
            "SECRET_KEY": "for-the-chaos-run",
            "ENCRYPTION_KEYS": "for-the-chaos-run",
            "OPENAI_BASE_URL": provider.url,
            "PUBLIC_URL": "" if polling else self.url(1),
            **dict.fromkeys(("CHAT_MESSAGES_PER_MINUTE", "API_REQUESTS_PER_MINUTE"), PLENTY),
            **dict.fromkeys(("PLUS_REPLIES_PER_MONTH", "PLUS_TOKENS_PER_MONTH"), PLENTY),
        }

    def url(self, number):
        return f"http://127.0.0.1:{self.ports[number]}"

    def start(self):
        with ThreadPoolExecutor() as pool:  # All at once, as when they boot together.
            list(pool.map(lambda number: self._run(number, "prepare"), self.ports))
        children = [
            Child(f"{role} {number}", self._command(role, number), self._options(number))
            for number in self.ports
            for role in self.roles
        ]
        self._keeper.start(*children, grace=5)
        self._key = self._run(1, "create_owner", "owner@example.com", "--plan", "plus").split()[-1]
        self._keeper.wait_until(self.healthy, "Remembot", 300)

    def healthy(self):
        with suppress(httpx2.TransportError):
            return all(self.http.get(f"{self.url(number)}/healthz").status_code == 200 for number in self.ports)
        return False

    def complaints_about_a_hang(self):
        """While Postgres hangs, each web server that is running must say so within seconds."""
        found = []
        for number in self.ports:
            try:
                response = self.http.get(f"{self.url(number)}/healthz", timeout=15)
            except httpx2.ReadTimeout:
                found.append(f"web {number} did not answer while Postgres hung")
            except httpx2.TransportError:
                continue  # Another fault has killed it.
            else:
                if response.status_code != 503 or "Postgres" not in response.text:
                    found.append(f"web {number} said {response.text!r} while Postgres hung")
        return found

    def call(self, method, path, body=None):
        address = path if "://" in path else f"{self.url(1)}/api/v1/{path}"
        response = self.http.request(method, address, json=body, headers={"Authorization": f"Bearer {self._key}"})
        return response.raise_for_status().json()

    def listed(self, path):
        while path:
            page = self.call("GET", path)
            yield from page["results"]
            path = page["next"]

    def _command(self, role, number):
        return [REMEMBOT, *role.split(), *["--port", str(self.ports[number])] * (role == "web")]

    def _options(self, number):
        own = {"REMEMBOT_HOME": str(self._folder / f"home{number}"), "TELEGRAM_API_URL": self._telegram.url_for(number)}
        return {"env": self._env | own, "cwd": self._folder}

    def _run(self, number, *arguments):
        done = subprocess.run([REMEMBOT, *arguments], capture_output=True, text=True, **self._options(number))
        assert done.returncode == 0, f"remembot {arguments[0]} failed on machine {number}:\n{done.stderr}"
        return done.stdout
