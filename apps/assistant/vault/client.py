#!/usr/bin/env python3
"""Keeps a folder current with the Obsidian vaults of your Remembot bots, one subfolder for each.

    python3 remembot_vault.py https://bots.example.com FOLDER

It asks for an API key, unless REMEMBOT_API_KEY holds one. A note that you have edited is never overwritten: a newer
version is put beside it as "NAME (updated).md". This file needs nothing but Python 3.9 or newer.
"""

from __future__ import annotations

import argparse
import getpass
import hashlib
import http.client
import io
import json
import os
import re
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RECORD = ".remembot.json"  # In each subfolder: its bot, and a hash of each note as this program wrote it.
SECONDS = 600


class Failure(Exception):
    pass


class Service:
    def __init__(self, url: str, key: str) -> None:
        parts = urllib.parse.urlsplit(url if "://" in url else f"https://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise Failure("The address should look like https://bots.example.com")
        if not re.fullmatch(r"[!-~]+", key):
            raise Failure("That is not an API key. Make one in the web admin, under API keys.")
        self._root, self._key = f"{parts.scheme}://{parts.netloc}", key

    def bots(self) -> Iterator[dict[str, Any]]:
        query: str | None = ""
        while query is not None:
            try:
                page = json.loads(self._get(f"bots/?{query}"))
                yield from page["results"]
            except (ValueError, KeyError, TypeError):
                raise Failure(f"{self._root} does not answer as Remembot does.") from None
            query = page["next"] and urllib.parse.urlsplit(page["next"]).query

    def notes_of(self, bot_id: str) -> dict[str, bytes]:
        try:
            with zipfile.ZipFile(io.BytesIO(self._get(f"bots/{bot_id}/vault/"))) as vault:
                return {name: vault.read(name) for name in vault.namelist() if _is_a_note(name)}
        except zipfile.BadZipFile:
            raise Failure("The vault did not arrive whole.") from None

    def _get(self, path: str) -> bytes:
        request = urllib.request.Request(f"{self._root}/api/v1/{path}")
        request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        try:
            with urllib.request.urlopen(request, timeout=SECONDS) as response:
                return bytes(response.read())
        except urllib.error.HTTPError as error:
            if error.code == 401:
                raise Failure("The service does not accept this API key.") from None
            raise Failure(f"{self._root} answered with status {error.code}.") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Failure(f"{self._root} could not be reached: {getattr(error, 'reason', error)}") from None


def update(folder: Path, bot_id: str, notes: dict[str, bytes]) -> Counter[str]:
    """A file is replaced or removed only while it is, to the byte, what this program wrote."""
    written: dict[str, str] = _record_in(folder).get("notes", {})
    done, wanted = Counter[str](), set[str]()

    def put(name: str, content: bytes) -> bool:
        wanted.add(name)
        found, new = _hash_of(folder / name), hashlib.sha256(content).hexdigest()
        if found not in (None, new, written.get(name)):
            return False
        if found != new:
            _write(folder / name, content)
            done["written"] += 1
        written[name] = new
        return True

    try:
        for name, content in notes.items():
            if not put(name, content):
                done["edited by you and left alone"] += 1
                if written.get(name) != hashlib.sha256(content).hexdigest():
                    put(f"{name[:-3]} (updated).md", content)
        for name in written.keys() - wanted:
            if _is_a_note(name) and _hash_of(folder / name) == written[name]:
                (folder / name).unlink()
                done["removed"] += 1
            del written[name]
    finally:
        _write(folder / RECORD, json.dumps({"bot": bot_id, "notes": written}, indent=1).encode())
    return done


def update_all(service: Service, root: Path, only: str | None) -> None:
    """A subfolder is known by its record, so it may be renamed, and so may its bot."""
    folders = {_record_in(record.parent).get("bot"): record.parent for record in root.glob(f"*/{RECORD}")}
    bots = [bot for bot in service.bots() if only in (None, bot["id"], bot["name"])]
    if not bots:
        raise Failure("This key reaches no such bot." if only else "This key's workspace has no bots.")
    for bot in bots:
        words = " ".join(re.findall(r"[\w-]+", bot["name"]))[:50]
        folder = folders.get(bot["id"], root / re.sub(r"[^\w -]", "", f"{words} {bot['id'][:8]}").strip())
        notes = service.notes_of(bot["id"])
        if len(notes) <= 1 and not folder.exists():
            print(f"{words}: no cards or notes yet")
            continue
        done = update(folder, bot["id"], notes)
        print(f"{folder}: {', '.join(f'{count} {what}' for what, count in done.items()) or 'up to date'}", flush=True)


def main(arguments: list[str] | None = None, program: str | None = None) -> None:
    parser = argparse.ArgumentParser(program, description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", help="the address at which you open the web admin")
    parser.add_argument("folder", nargs="?", default="Remembot", help="default: Remembot, in the current folder")
    parser.add_argument("--bot", help="only the bot with this id or name")
    parser.add_argument("--every", type=int, default=0, metavar="MINUTES", help="keep running, and update this often")
    given = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        service = Service(given.url, (os.environ.get("REMEMBOT_API_KEY") or getpass.getpass("API key: ")).strip())
        while True:
            try:
                update_all(service, Path(given.folder).expanduser(), given.bot)
            except (Failure, OSError) as error:
                if given.every <= 0:
                    raise Failure(error) from None
                print(error, file=sys.stderr)
            if given.every <= 0:
                return
            time.sleep(60 * given.every)
    except Failure as error:
        sys.exit(str(error))
    except (KeyboardInterrupt, EOFError):
        sys.exit("Stopped.")


def _is_a_note(name: str) -> bool:
    """No name from the service, or from a record, leads out of the folder."""
    return name.endswith(".md") and all(re.fullmatch(r"[^.\\:\0][^\\:\0]*", part) for part in name.split("/"))


def _record_in(folder: Path) -> dict[str, Any]:
    """Without one, every note that differs counts as edited."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) and isinstance(record.get("notes"), dict) else {}


def _hash_of(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".remembot.tmp")
    draft.write_bytes(content)
    draft.replace(path)


if __name__ == "__main__":
    main()
