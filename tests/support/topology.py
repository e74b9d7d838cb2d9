"""What docker-compose.yml starts, as plain processes: nginx with the same configuration, and two replicas."""

import re
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from beliefd.limits import Limits
from tests.support.needs import free_port, listening_process, program
from tests.support.server import ROOT

TEMPLATE = ROOT / "deploy/nginx.conf.template"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx_before(first, second):
    """Yields the URL that reaches both replicas."""
    values = {
        "REPLICA_1": f"127.0.0.1:{first.port}",
        "REPLICA_2": f"127.0.0.1:{second.port}",
        "BELIEFD_MAX_BODY_BYTES": str(Limits().body_bytes),
    }
    with nginx_serving(TEMPLATE.read_text(), **values) as url:
        yield url


@contextmanager
def nginx_serving(template, **values):
    """Yields the URL of nginx with this in its http block, where ${LISTEN} is its own address."""
    nginx, port = program("nginx"), free_port()
    values["LISTEN"] = f"127.0.0.1:{port}"
    # Not under pytest's folder, which nginx's unprivileged workers cannot enter.
    folder = Path(tempfile.mkdtemp(prefix="beliefd-nginx-"))
    folder.chmod(0o755)
    (folder / "site.conf").write_text(re.sub(r"\$\{(\w+)}", lambda name: values[name[1]], template))
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in TEMPORARY)
    (folder / "nginx.conf").write_text(
        f"daemon off; pid {folder}/pid; events {{}} http {{ {temporary} include {folder}/site.conf; }}"
    )
    try:
        with listening_process([nginx, "-e", "stderr", "-c", folder / "nginx.conf"], port):
            yield f"http://127.0.0.1:{port}"
    finally:
        shutil.rmtree(folder)
