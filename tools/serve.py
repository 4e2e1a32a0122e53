"""Serve the playground on loopback, until interrupted."""

import argparse
import contextlib
import threading
import webbrowser

from tools import server
from tools.site import SITE, write


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.serve", description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free one")
    parser.add_argument("--no-open", action="store_true", help="do not open a browser")
    options = parser.parse_args()
    write(SITE)
    with contextlib.ExitStack() as running, contextlib.suppress(KeyboardInterrupt):
        try:
            site = running.enter_context(server.serve(port=options.port))
        except OSError as error:
            raise SystemExit(f"Port {options.port}: {error.strerror}. Try --port 0.") from None
        site.folders = {"/playground/": SITE, "/": SITE}
        print(f"The playground is at {site.url}/", flush=True)
        if not options.no_open:
            webbrowser.open(site.url)
        threading.Event().wait()


if __name__ == "__main__":
    main()
