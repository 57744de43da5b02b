"""A machine whose Python is too new, and whose network has its own certificates."""

import os
import shutil
import ssl
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet
from standin import Host

from cityflow_assets.home.settings import Settings
from cityflow_assets.sources.download import Unreachable, open_client, read_document

ROOT = Path(__file__).parents[1]


def test_make_passes_over_a_python_that_pip_would_refuse(tmp_path):
    supported = SpecifierSet(
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    )
    assert list(supported.filter(["3.10", "3.11", "3.13", "3.14"])) == ["3.11", "3.13"]
    (tmp_path / "python3").symlink_to(shutil.which("false"))
    (tmp_path / "python3.12").symlink_to(Path(sys.executable).resolve())
    command = [shutil.which("sh"), ROOT / "scripts" / "make_venv.sh"]
    subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"PATH": str(tmp_path), "PYTHON": "python3"},
        check=True,
    )
    assert (tmp_path / ".venv" / "bin" / "python").resolve() == Path(sys.executable).resolve()


@pytest.mark.skipif(sys.platform != "linux", reason="macOS keeps its certificates in the keychain.")
def test_downloads_trust_the_systems_certificates_and_no_others(tmp_path, monkeypatch):
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=host -addext subjectAltName=IP:127.0.0.1"
    for command in (f"req {options} -keyout key -out host.pem", "rehash ."):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(tmp_path / "host.pem", tmp_path / "key")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Host() as host:
        host.socket, host.files = (
            server.wrap_socket(host.socket, server_side=True),
            {"/a": b"trusted"},
        )
        threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
        url = f"https://127.0.0.1:{host.server_port}/a"
        with open_client(Settings()) as client, pytest.raises(Unreachable, match="certificate"):
            read_document(client, url)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))  # Where OpenSSL takes the system's from.
        with open_client(Settings()) as client:
            assert read_document(client, url) == b"trusted"
        host.shutdown()
