"""Fetches pinned source distributions and wheels, from the index that pip is set to use."""

import hashlib
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

CACHE = user_cache_path("pyodide-tensor-bridge")
SHA256 = {
    "numpy-2.2.5": "a9c0d994680cd991b1cb772e8b297340085466a6fe964bc9d4e80f5e2f43c291",
    "numpy-2.4.6": "f3a3570c4a2a16746ac2c31a7c7c7b0c186b95ce902e33db6f28094ed7387dda",
    "cmeel_openblas-0.3.31": "a3fe5e5875393a37f569da9bf1403adae45579570e8582b837bd985746d9ac20",
    "scipy-1.18.0": "67b2ad2ad54c72ca6d04975a9b2df8c3638c34ddd5b28738e94fc2b57929d378",
    "scikit_learn-1.8.0": "9bccbb3b40e3de10351f8f5068e105d0f4083b1a65fa07b6634fbc401a6287fd",
    "scikit_learn-1.9.1": "629cada3e33e2b9bf376cdc7614a47a4140b8aedc1d836579e359736fbd82977",
}


def _download(name: str, folder: str) -> Path:
    # `pip download` would build the sdist's metadata, which needs compilers. Only pip's own code
    # knows all of its settings, so this uses that, at the version that pyproject.toml pins.
    from pip._internal.commands.download import DownloadCommand
    from pip._internal.network.download import Downloader

    command: Any = DownloadCommand("download", "")
    options, _ = command.parse_args(["--no-binary=:all:", "--ignore-requires-python"])
    with command.main_context():
        session = command.get_default_session(options)
        finder = command._build_package_finder(options, session, ignore_requires_python=True)
        for link in (
            candidate.link for candidate in finder.find_all_candidates(name.split("-")[0])
        ):
            if link.filename == name:
                return Path(
                    link.file_path if link.is_file else Downloader(session, "off")(link, folder)[0]
                )
    raise SystemExit(f"The build needs {name}, and pip's index does not offer it.")


def unpacked(release: str, folder: Path = CACHE) -> Path:
    """The source of a release such as "numpy-2.4.6"."""
    target = folder / release
    if target.exists():
        return target
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as work:
        archive = _download(f"{target.name}.tar.gz", work)
        if (found := hashlib.sha256(archive.read_bytes()).hexdigest()) != SHA256[release]:
            raise SystemExit(f"{archive.name} has the SHA-256 {found}, not {SHA256[release]}.")
        with tarfile.open(archive) as files:
            files.extractall(work)
        if not target.exists():
            shutil.move(Path(work, target.name), target)
    return target


def pure_wheels(name: str, pins: Iterable[str]) -> list[Path]:
    """In the cache's folder of this name."""
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(CACHE / name)]
    subprocess.run([*download, *pins], check=True)
    return list((CACHE / name).glob("*.whl"))
