"""Finds the browsers and their drivers, and knows the settings to start them with.

Run as a program with the name of a make target, it installs the Debian packages that the target
needs if it is root, and otherwise says what to install.
"""

import ctypes.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

CHROMIUM_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
GPU_FLAGS = {
    "software": [
        "--enable-unsafe-webgpu",
        "--use-webgpu-adapter=swiftshader",
        # Without these, drawing on a canvas with WebGPU loses the device.
        "--enable-gpu",
        "--enable-features=Vulkan",
        "--use-vulkan=swiftshader",
        "--use-angle=swiftshader",
    ],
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
    "--disable-back-forward-cache",
    "--disable-dev-shm-usage",
    "--js-flags=--expose-gc",
    "--enable-precise-memory-info",
    "--use-fake-device-for-media-stream",
    "--auto-accept-camera-and-microphone-capture",
    # These sample a few processes at random, and their unwinder reads past the end of a JSPI stack,
    # which crashes the tab. This can go once Chromium's unwinder knows those stacks.
    "--disable-features=HeapProfilerReporting,GwpAsanMalloc,GwpAsanPartitionAlloc",
]
FIREFOX_PREFERENCES = {
    "dom.webgpu.enabled": True,
    "gfx.webgpu.ignore-blocklist": True,
    "dom.max_script_run_time": 0,
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    # Pages are served by address, so this only stops Firefox's own traffic.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.shell.checkDefaultBrowser": False,
}
# With the second, each collection is a full one, which some tests wait for.
WEBKIT_SETTINGS = {"WEBKIT_DISABLE_COMPOSITING_MODE": "1", "JSC_useGenerationalGC": "0"}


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


def firefox() -> str:
    return _find("FIREFOX", ("firefox-esr", "firefox"), "firefox-esr")


def webkit() -> str:
    found = map(str, Path("/usr/lib").glob("*/webkit2gtk-4.1/MiniBrowser"))
    return _find("WEBKIT", ("MiniBrowser", *found), "webkit2gtk-driver")


def xvfb() -> str:
    """WebKitGTK has no headless mode."""
    _find("XAUTH", ("xauth",), "xauth")
    return _find("XVFB_RUN", ("xvfb-run",), "xvfb")


def swiftshader_settings() -> dict[str, str]:
    """The environment in which other programs run on Chromium's software Vulkan driver."""
    vulkan_loader()
    for folder in (Path(chromium()).resolve().parent, Path("/usr/lib/chromium")):
        if (manifest := folder / "vk_swiftshader_icd.json").exists():
            return {"VK_ICD_FILENAMES": str(manifest)}
    raise MissingBrowser("vk_swiftshader_icd.json was not found beside Chromium.")


def vulkan_loader() -> str:
    """Node's `webgpu` loads the system's, whereas Chromium brings its own."""
    if found := ctypes.util.find_library("vulkan"):
        return found
    raise MissingBrowser("libvulkan was not found (on Debian: sudo apt-get install libvulkan1).")


def lavapipe() -> str:
    """Mesa's software Vulkan driver, on which Firefox runs without a GPU."""
    for manifest in Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"):
        return str(manifest)
    raise MissingBrowser("lavapipe was not found (on Debian: apt-get install mesa-vulkan-drivers).")


Needs = dict[str, Callable[[], str]]
_FOR_DEMO: Needs = {"chromium": chromium}
_FOR_TEST: Needs = _FOR_DEMO | {"chromium-driver": chromedriver}
if sys.platform == "linux":
    _FOR_TEST["libvulkan1"] = vulkan_loader
_OTHER_ENGINES: Needs = {
    "firefox-esr": firefox,
    "mesa-vulkan-drivers": lavapipe,
    "webkit2gtk-driver": webkit,
    "xvfb": xvfb,
    "xauth": xvfb,
}
# By make target: each Debian package, and how to find what it provides.
NEEDS: dict[str, Needs] = {
    "demo": _FOR_DEMO,
    "test": _FOR_TEST,
    "test-slow": _FOR_TEST | _OTHER_ENGINES,
}


def ensure_installed(needs: Needs) -> None:
    missing = {}
    for package, find in needs.items():
        try:
            find()
        except MissingBrowser as error:
            missing[package] = str(error)
    if not missing:
        return
    if not (is_root() and shutil.which("apt-get")):
        raise SystemExit("\n".join(missing.values()))
    script = 'apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y "$@"'
    step = [str(Path(__file__).with_name("step")), f"Installing {', '.join(missing)}"]
    subprocess.run([*step, "sh", "-c", script, "sh", *missing], check=True)


if __name__ == "__main__":
    ensure_installed(NEEDS[sys.argv[1]])
