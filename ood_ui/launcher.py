"""Serve the dashboard with safe settings. A config file would not travel with an installed package."""

import ipaddress
import os
import sys
import threading
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from ood_core.figures.palette import ACCENT
from ood_core.readers.limits import MAX_BYTES

_PACKAGE = Path(__file__).parent
SITE = _PACKAGE / "site" if (_PACKAGE / "site").is_dir() else _PACKAGE.parent


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def streamlit_options(host: str, port: int | None, allowed_hosts: list[str]) -> list[tuple[str, object]]:
    local_names = ["localhost", "127.0.0.1", "::1", host] if is_loopback(host) else []
    return [
        ("server.address", host),
        *([("server.port", port)] if port else []),
        *(("server.allowedHosts", name) for name in dict.fromkeys([*local_names, *allowed_hosts])),
        ("server.maxUploadSize", MAX_BYTES // 2**20),
        ("server.showEmailPrompt", "false"),
        ("server.fileWatcherType", "none"),
        # With a name to print, Streamlit does not look up the machine's public address.
        (
            "browser.serverAddress",
            allowed_hosts[0] if allowed_hosts else host.replace("0.0.0.0", "localhost"),
        ),
        ("browser.gatherUsageStats", "false"),
        ("client.showErrorDetails", "none"),
        ("client.showErrorLinks", "false"),
        ("client.toolbarMode", "viewer"),
        ("runner.magicEnabled", "false"),
        ("runner.postScriptGC", "false"),
        ("theme.light.primaryColor", ACCENT),
        ("theme.dark.primaryColor", ACCENT),
    ]


def serve(arguments: Namespace) -> None:
    from streamlit.web.cli import main as streamlit

    if arguments.device != "auto":
        from ood_core.training.devices import choose_device

        os.environ["OOD_LENS_DEVICE"] = str(choose_device(arguments.device))
    if arguments.allow_training:
        os.environ["OOD_LENS_ALLOW_TRAINING"] = "1"
    # PyTorch loads while the browser fetches the page's scripts.
    threading.Thread(target=import_module, args=("torch",), daemon=True).start()
    options = streamlit_options(arguments.host, arguments.port, arguments.allowed_host)
    sys.argv = ["streamlit", "run", str(SITE / "app.py"), *(f"--{name}={value}" for name, value in options)]
    streamlit(prog_name="streamlit")
