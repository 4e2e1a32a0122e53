"""Pack npm/ with the wheel in dist/, its types and its licences, as a tarball beside that wheel."""

import importlib.metadata
import json
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from tools.server import ROOT


def pack(wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary, zipfile.ZipFile(wheel) as archive:
        folder = shutil.copytree(ROOT / "npm", Path(temporary, "package"))
        shutil.copy(wheel, folder / "pyodide_tensor_bridge.whl")
        shutil.copy(ROOT / "LICENSE", folder)
        (folder / "bridge.d.ts").write_bytes(archive.read("bridge/js/bridge.d.ts"))
        (folder / "licenses").mkdir()
        for licence in zipfile.Path(archive, "bridge/native/licenses/").iterdir():
            (folder / "licenses" / licence.name).write_bytes(licence.read_bytes())
        (built,) = importlib.metadata.distributions(path=[str(wheel)])
        manifest = json.loads((folder / "package.json").read_text()) | {
            "version": built.version,
            "description": built.metadata["Summary"],
            "license": built.metadata["License-Expression"],
        }
        (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
        subprocess.run(["npm", "pack", "--pack-destination", wheel.parent], cwd=folder, check=True)


if __name__ == "__main__":
    pack(*ROOT.glob("dist/*.whl"))
