"""Finding the GGUF file that was asked for: on disk, in Hugging Face's cache, or on the hub."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from django.core.management import CommandError

# Apache 2.0 and ungated; good at Russian, English, JSON and tools; and it answers at once, without reasoning first.
DEFAULT = "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
QUANTIZATIONS = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0")  # The best trade of size for quality first.

_ON_THE_HUB = re.compile(
    r"(?:(?:https://)?(?:huggingface|hf)\.co/)?(?P<repository>\w[\w.-]*/\w[\w.-]*)"
    r"(?:/(?:tree/main/?)?|(?::|/(?:(?:blob|resolve)/main/)?)(?P<wanted>[^?]+)(?:\?.*)?)?"
)
_PART = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
_FORMS = (
    "Give a .gguf file's path, or a Hugging Face repository as OWNER/NAME, OWNER/NAME:Q8_0 or OWNER/NAME/FILE.gguf."
)


def find_weights(given: str, say: Callable[[str], None]) -> Path:
    path, named = Path(given).expanduser(), _ON_THE_HUB.fullmatch(given.strip())
    if not path.is_file():
        if not named or path.exists() or named["repository"].lower().endswith(".gguf"):
            raise CommandError(f"There is no file {path.absolute()}. {_FORMS}")
        path = _cached(named["repository"], named["wanted"] or "") or _download(
            named["repository"], named["wanted"] or "", say
        )
    try:
        with path.open("rb") as file:
            opening = file.read(4)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    if opening != b"GGUF":
        raise CommandError(f"{path} is not a GGUF model, which is what llama.cpp runs. {_FORMS}")
    return path.absolute()


def choose(files: Collection[str], wanted: str) -> list[str]:
    """The files of the wanted model, several if it is split. Empty if none matches, or if a part is missing."""
    models = sorted(filter(_is_first_model_file, files), key=lambda name: (len(name), name))
    fitting = [name for name in models if name == wanted]
    for quantization in [wanted] if wanted else QUANTIZATIONS:
        ending = re.compile(rf"(^|[-_./]){re.escape(quantization)}(-00001-of-\d+)?\.gguf$", re.IGNORECASE)
        fitting += filter(ending.search, models)
    if not wanted and len(models) == 1:
        fitting += models
    if not fitting:
        return []
    count = int(split[2]) if (split := _PART.search(fitting[0])) else 1
    parts = [_PART.sub(rf"-{number:05}-of-\2.gguf", fitting[0]) for number in range(1, count + 1)]
    return parts if set(parts) <= set(files) else []


def _is_first_model_file(name: str) -> bool:
    """Whether the file is a model or its first part. An mmproj file is only a model's vision projector."""
    later_part = (part := _PART.search(name)) and int(part[1]) > 1
    return name.endswith(".gguf") and "mmproj" not in name.lower() and not later_part


def _cached(repository: str, wanted: str) -> Path | None:
    """Finds the model in Hugging Face's cache, so that only the first start needs the network."""
    from huggingface_hub import constants

    snapshots = Path(constants.HF_HUB_CACHE) / f"models--{repository.replace('/', '--')}" / "snapshots"
    for snapshot in sorted(snapshots.glob("*")):
        files = [str(file.relative_to(snapshot)) for file in snapshot.rglob("*.gguf") if file.exists()]
        if parts := choose(files, wanted):
            return snapshot / parts[0]
    return None


def _download(repository: str, wanted: str, say: Callable[[str], None]) -> Path:
    import httpx2
    import huggingface_hub as hub
    from huggingface_hub import constants, errors

    by_hand = "Or download a .gguf file in some other way, and give its path."
    say(f"Looking for {repository} on Hugging Face ...")
    try:
        entries = hub.list_repo_tree(repository, recursive=True)
        sizes = {entry.path: entry.size for entry in entries if isinstance(entry, hub.RepoFile)}
        if not (parts := choose(sizes, wanted)):
            raise CommandError(_no_choice(repository, wanted, sizes))
        gigabytes = sum(sizes[part] for part in parts) / 1e9
        say(f"Downloading {parts[0]} ({gigabytes:.1f} GB) into {constants.HF_HUB_CACHE} (once) ...")
        return [Path(hub.hf_hub_download(repository, part)) for part in parts][0]  # noqa: RUF015 - Every part is needed.
    except errors.GatedRepoError:
        detail = f"{repository} is gated. Accept its terms on Hugging Face and set HF_TOKEN, or choose another model."
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        detail = f"Hugging Face has no public repository {repository}, and it is no file here. {_FORMS}"
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        detail = (
            f"Hugging Face answered {status} for {repository}. Try later, or set HF_ENDPOINT to a mirror. {by_hand}"
        )
    except (httpx2.HTTPError, errors.LocalEntryNotFoundError, ConnectionError):
        detail = f"Hugging Face cannot be reached. Check the network, or set HF_ENDPOINT to a mirror. {by_hand}"
    except (OSError, RuntimeError) as error:
        detail = f"The download failed: {error}. Start again, or set HF_HOME to a folder with more room. {by_hand}"
    raise CommandError(detail)


def _no_choice(repository: str, wanted: str, files: Collection[str]) -> str:
    if not (models := sorted(filter(_is_first_model_file, files))):
        return f"{repository} has no GGUF file. Look on Hugging Face for a copy of it whose name ends in -GGUF."
    lacking = wanted or f"file of a usual size, such as {QUANTIZATIONS[0]}"
    return f"{repository} has no {lacking}. Name one of these, as in {repository}/{models[0]}: {', '.join(models)}"
