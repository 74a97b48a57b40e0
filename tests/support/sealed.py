"""A program for a network namespace: run a command behind a recording proxy, and print what it opened."""

import json
import os
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

asked, listeners, modes = [], set(), set()


class Recorder(socketserver.StreamRequestHandler):
    def handle(self):
        asked.append(self.rfile.readline().decode().strip())


def unroutable():
    """Attempts that ignored the proxy: the kernel counts each packet that had no route."""
    with open("/proc/net/snmp") as counters:  # noqa: PTH123
        return int(
            dict(zip(counters.readline().split(), counters.readline().split(), strict=True))["OutNoRoutes"]
        )


subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Recorder)
threading.Thread(target=proxy.serve_forever, daemon=True).start()
address = f"http://127.0.0.1:{proxy.server_address[1]}"
# Without the variables by which MLflow sees that it is under test, and keeps quiet.
env = {k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW", "PYTEST", "CI", "DO_NOT", "RAY"))}
env |= dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], address)
env |= dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1,localhost")
command = psutil.Popen(sys.argv[1:], env=env, stdout=sys.stderr)
while command.poll() is None:
    listeners |= {
        c.laddr.ip
        for c in psutil.net_connections()
        if c.status == psutil.CONN_LISTEN and c.pid != os.getpid()
    }
    with suppress(psutil.Error):
        modes |= {
            p.environ().get("RAY_AUTH_MODE") for p in command.children(recursive=True) if p.name() == "raylet"
        }
    time.sleep(0.2)
found = {
    "asked": asked,
    "unroutable": unroutable(),
    "listeners": sorted(listeners),
    "authentication": list(modes),
}
print(json.dumps({"code": command.returncode, **found}))
