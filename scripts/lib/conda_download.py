"""Usage: conda_download.py NAME=VERSION=BUILD DIR. Stands in for `conda create --download-only`."""
import asyncio
import os
import sys
from pathlib import Path

from rattler import Client, Gateway, Platform
from rattler.package_streaming import download_to_path, extract


async def main(spec: str, pkgs: Path) -> None:
    name, version, build = spec.split("=")
    exact = f"{name} =={version} {build}"
    gateway = Gateway(cache_dir=pkgs / "cache")
    platform = Platform(os.environ["CONDA_SUBDIR"]) if "CONDA_SUBDIR" in os.environ else Platform.current()
    found = await gateway.query(["conda-forge"], [platform, Platform("noarch")], [exact], recursive=False)
    records = [record for subdir in found for record in subdir]
    if not records:
        sys.exit(f"conda-forge has no {spec}")
    archive = pkgs / records[0].file_name
    await download_to_path(Client(), records[0].url, archive)
    extract(archive, pkgs / f"{name}-{version}-{build}")


asyncio.run(main(sys.argv[1], Path(sys.argv[2])))
