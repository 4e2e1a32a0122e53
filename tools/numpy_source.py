"""Fetches NumPy's source distributions, pinned by hash, from the index that pip is set to use."""

import hashlib
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

CACHE = user_cache_path("pyodide-tensor-bridge")
SHA256 = {
    "2.2.5": "a9c0d994680cd991b1cb772e8b297340085466a6fe964bc9d4e80f5e2f43c291",
    "2.4.6": "f3a3570c4a2a16746ac2c31a7c7c7b0c186b95ce902e33db6f28094ed7387dda",
}


def _download(name: str, folder: str) -> Path:
    # `pip download` would build the sdist's metadata, which needs compilers. Only pip's own code
    # knows all of its settings, so this uses that, at the version that pyproject.toml pins.
    from pip._internal.commands.download import DownloadCommand
    from pip._internal.network.download import Downloader

    command: Any = DownloadCommand("download", "")
    options, _ = command.parse_args(["--no-binary=numpy", "--ignore-requires-python"])
    with command.main_context():
        session = command.get_default_session(options)
        finder = command._build_package_finder(options, session, ignore_requires_python=True)
        for link in (candidate.link for candidate in finder.find_all_candidates("numpy")):
            if link.filename == name:
                return Path(
                    link.file_path if link.is_file else Downloader(session, "off")(link, folder)[0]
                )
    raise SystemExit(f"The build needs {name}, and pip's index does not offer it.")


def unpacked(version: str) -> Path:
    """The folder of this release's source, in the user's cache."""
    target = CACHE / f"numpy-{version}"
    if target.exists():
        return target
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as work:
        archive = _download(f"{target.name}.tar.gz", work)
        if (found := hashlib.sha256(archive.read_bytes()).hexdigest()) != SHA256[version]:
            raise SystemExit(f"{archive.name} has the SHA-256 {found}, not {SHA256[version]}.")
        with tarfile.open(archive) as files:
            files.extractall(work)
        if not target.exists():
            shutil.move(Path(work, target.name), target)
    return target
