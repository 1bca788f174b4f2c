"""`python -m apps.ops.installer PREFIX MARKER SPEC...` installs conda-forge packages, then creates the marker."""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import rattler

from apps.ops.socks_bridge import bridge_to
from config import outgoing


@asynccontextmanager
async def usable_proxy() -> AsyncIterator[None]:
    """py-rattler reads its proxy from the environment."""
    async with AsyncExitStack() as stack:
        if outgoing.is_socks(proxy := outgoing.from_environment().https):
            bridge = await stack.enter_async_context(bridge_to(proxy))
            os.environ.update(HTTPS_PROXY=bridge, https_proxy=bridge)
        yield


@usable_proxy()
async def install(prefix: Path, specs: list[str]) -> None:
    downloads = prefix.parent / "downloads"
    gateway = rattler.Gateway(cache_dir=downloads / "index")
    records = await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=rattler.VirtualPackage.detect())
    megabytes = sum(record.size or 0 for record in records) >> 20
    print(f"Downloading {len(records)} packages, {megabytes} MB ...", flush=True)
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())
    shutil.rmtree(downloads, ignore_errors=True)


def main(prefix: str, marker: str, *specs: str) -> None:
    try:
        asyncio.run(install(Path(prefix), list(specs)))
        Path(marker).touch()
    except Exception as error:  # noqa: BLE001 - py-rattler's errors share no base class.
        print(error, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
