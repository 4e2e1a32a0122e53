"""Finds Chromium and its driver, and knows the flags to start it with.

Run as a program, it installs Debian's packages as root, and otherwise says what to install.
"""

import os
import shutil
import subprocess

CHROMIUM_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
GPU_FLAGS = {
    "software": ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"],
    "hardware": [
        "--enable-unsafe-webgpu",
        "--enable-gpu",
        "--use-angle=vulkan",
        "--enable-features=Vulkan",
        "--disable-vulkan-surface",
        "--ignore-gpu-blocklist",
    ],
    "none": ["--disable-gpu"],
}
_QUIET_FLAGS = [
    "--headless",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--js-flags=--expose-gc",
]


class MissingBrowser(Exception):
    pass


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def _find(variable: str, names: tuple[str, ...], package: str) -> str:
    chosen = os.environ.get(variable)
    for name in (chosen,) if chosen else names:
        if found := shutil.which(name):
            return found
    raise MissingBrowser(
        f"{chosen or names[0]} was not found. Install it (on Debian: sudo apt-get install "
        f"{package}), or set {variable} to its path."
    )


def chromium() -> str:
    return _find("CHROMIUM", CHROMIUM_NAMES, "chromium")


def chromedriver() -> str:
    return _find("CHROMEDRIVER", ("chromedriver",), "chromium-driver")


def chromium_flags(gpu: str) -> list[str]:
    # Chromium will not start as root with its sandbox on.
    return [*_QUIET_FLAGS, *GPU_FLAGS[gpu], *(["--no-sandbox"] if is_root() else [])]


def ensure_installed() -> None:
    try:
        chromium()
        chromedriver()
    except MissingBrowser as missing:
        if not (is_root() and shutil.which("apt-get")):
            raise SystemExit(str(missing)) from None
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(
            ["apt-get", "install", "-y", "-qq", "chromium", "chromium-driver"],
            check=True,
            env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
        )


if __name__ == "__main__":
    ensure_installed()
