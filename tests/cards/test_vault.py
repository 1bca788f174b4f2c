import io
import re
import subprocess
import sys
import zipfile

import pytest

from apps.assistant.vault import client as vault_client
from tests.cards.reading import card, group
from tests.fakes.server import Fake

STORY = ["Иван Петров (Шершень) > home: Kazan", "Иван Петров > !fix the roof -> #Orion", "Иван Петров > home: Omsk"]


def vault(bot):
    archive = zipfile.ZipFile(io.BytesIO(bot.owner.api("GET", f"bots/{bot.id}/vault/").getvalue()))
    return {name: archive.read(name).decode() for name in archive.namelist()}


def test_each_card_is_a_note_with_links_checkboxes_and_sources(bot):
    group(bot, 1, [*STORY, "Anna Li > +buy nails"], name="Family")
    files, ivan, orion = vault(bot), card(bot, "Иван Петров")["id"][:8], card(bot, "Orion")["id"][:8]
    assert files[f"People/Иван Петров {ivan}.md"] == (
        '---\ntitle: "Иван Петров"\naliases: ["Иван Петров", "Шершень"]\ntype: "person"\n'
        "updated: 2023-11-14T22:16:20+00:00\n---\n\n# Иван Петров\n\n"
        "## Facts\n\n- Lives in: Omsk\n\t- Family, #3, 2023-11-14\n\n"
        f"## Tasks\n\n- [ ] fix the roof · [[Orion {orion}|Orion]]\n\t- Family, #2, 2023-11-14\n\n"
        "## No longer so\n\n- Lives in: Kazan (2023-11-14 → 2023-11-14)\n\t- Family, #1, 2023-11-14\n"
    )
    assert f"## Who is involved\n\n- [[Иван Петров {ivan}|" in files[f"Projects/Orion {orion}.md"]
    assert "- [x] buy nails" in "".join(files.values())
    notes = {name.rpartition("/")[2].removesuffix(".md") for name in files} - {"Index"}
    assert set(re.findall(r"\[\[(.*?)\|", files["Index.md"])) == notes


def test_names_are_safe_and_stable_and_text_stays_text(bot, owner):
    first = [
        '~..\\CON.txt/a:"b"*? > see ![x](http://example.com/x.png) <img> [[Secret]] #tag',
        "Петров > sings",
        "~Orion > is big",
    ]
    group(bot, 1, first)
    files = vault(bot)
    assert all(re.fullmatch(r"(\w+/)?\w[\w ]*\.md", name) for name in files)
    assert r"- see !\[x\](http://example.com/x.png) \<img\> \[\[Secret\]\] \#tag" in "".join(files.values())
    group(bot, 2, ["Иван Петров > dances", "#Orion > is late"])
    owner.call("PATCH", f"cards/{card(bot, 'Иван Петров')['id']}/", {"title": "Uncle"})
    assert vault(bot).keys() == files.keys()


class Front(Fake):
    """Puts the API on a loopback port."""

    def reset(self):
        self.owner = None

    def handle(self, request, body):
        response = self.owner.api(
            "GET", request.path.removeprefix("/api/v1/"), Authorization=request.headers["Authorization"]
        )
        content = response.getvalue()
        request.send_response(response.status_code)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)
        response.close()


@pytest.fixture
def command(owner, tmp_path):
    """The file that the admin gives out, run by a Python that has no packages."""
    (script := tmp_path / "remembot_vault.py").write_bytes(owner.browser().get("/remembot_vault.py").content)
    front = Front()
    front.owner = owner

    def run(key=owner.key):
        arguments = [sys.executable, "-I", "-S", script, front.url, tmp_path / "vault"]
        return subprocess.run(arguments, env={"REMEMBOT_API_KEY": key}, capture_output=True, text=True, timeout=60)

    return run


def test_the_command_keeps_a_folder_current_and_never_overwrites_an_edit(bot, owner, command, tmp_path):
    def notes():
        return {re.sub(r" [0-9a-f]{8}", "", path.stem): path for path in (tmp_path / "vault").rglob("*.md")}

    group(bot, 1, [*STORY, "~Coffee > costs more", "~Tea > is green"])
    assert "5 written" in command().stdout
    assert "up to date" in command().stdout
    for name in ("Иван Петров", "Tea"):
        notes()[name].write_text("mine")
    command()
    assert "Иван Петров (updated)" not in notes()

    group(bot, 2, ["Иван Петров > sings", "#Orion > =go ahead"])
    for title in ("Coffee", "Tea"):
        owner.call("DELETE", f"cards/{card(bot, title)['id']}/")
    bot.change(name="Renamed")
    command()
    texts = {name: path.read_text() for name, path in notes().items()}
    assert texts.keys() == {"Index", "Orion", "Tea", "Иван Петров", "Иван Петров (updated)"}
    assert (texts["Иван Петров"], texts["Tea"]) == ("mine", "mine")
    assert ("sings" in texts["Иван Петров (updated)"], "go ahead" in texts["Orion"]) == (True, True)

    next((tmp_path / "vault").rglob(vault_client.RECORD)).write_text("{")
    command()
    assert [path.read_text() for path in (tmp_path / "vault").rglob("*.md")].count("mine") == 2
    refused = command("wrong")
    assert (refused.returncode, refused.stderr) == (1, "The service does not accept this API key.\n")


@pytest.mark.parametrize("name", ["../x.md", "/x.md", "C:/x.md", "a\\..\\x.md", ".obsidian/x.md", "x.js"])
def test_no_name_from_the_service_leads_out_of_the_folder(name):
    assert not vault_client._is_a_note(name)
