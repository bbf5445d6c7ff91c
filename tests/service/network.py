"""Certificates, tokens and a Redis for the tests of many machines. All of it stays on loopback."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from daemons import PATIENCE, Argument, Daemon, eventually

TOKEN = "a-token-for-the-laptop"
ADMIN_TOKEN = "a-token-for-the-operator"


def write_secret(path: Path, text: str) -> Path:
    path.touch(mode=0o600)
    path.write_text(text, newline="")
    return path


def free_ports(count: int) -> list[int]:
    ports: list[int] = []
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        ports.extend(probe.getsockname()[1] for probe in probes)
    return ports


def free_port() -> int:
    return free_ports(1)[0]


def openssl(*arguments: Argument) -> None:
    subprocess.run(["openssl", *arguments], check=True, capture_output=True, timeout=PATIENCE)


class Authority:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder / name
        self.folder.mkdir()
        self.certificate, self.key = self.folder / "ca.pem", self.folder / "ca.key"
        openssl(*self.request(name, self.key), "-x509", "-out", self.certificate)

    @staticmethod
    def request(name: str, key: Path) -> list[Argument]:
        curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        return ["req", *curve, "-nodes", "-subj", f"/CN={name}", "-keyout", key]

    def issue(self, name: str, hosts: str = "IP:127.0.0.1,IP:::1", days: int = 2) -> tuple[Path, Path]:
        """A certificate and its key."""
        certificate, key, request, extensions = (
            self.folder / f"{name}.{end}" for end in ("pem", "key", "csr", "ext")
        )
        extensions.write_text(f"subjectAltName={hosts}\n")
        openssl(*self.request(name, key), "-out", request)
        signer: list[Argument] = ["-CA", self.certificate, "-CAkey", self.key, "-days", str(days)]
        openssl("x509", "-req", "-in", request, *signer, "-extfile", extensions, "-out", certificate)
        return certificate, key


class Credentials:
    """What a team would set up once."""

    def __init__(self, folder: Path) -> None:
        self.authority = Authority(folder, "team")
        self.stranger = Authority(folder, "stranger")
        self.certificate, self.key = self.authority.issue("server")
        self.tokens = write_secret(folder / "tokens", f"laptop {TOKEN}\noperator {ADMIN_TOKEN} admin\n")
        self.tls: list[Argument] = ["--listen-cert", self.certificate, "--listen-key", self.key]
        self.server = {
            "PERCH_LISTEN_CERT": str(self.certificate),
            "PERCH_LISTEN_KEY": str(self.key),
            "PERCH_LISTEN_TOKENS": str(self.tokens),
        }
        self.trusting = {"PERCH_TLS_CA": str(self.authority.certificate)}
        self.user = {**self.trusting, "PERCH_TOKEN_FILE": str(write_secret(folder / "token", TOKEN + "\n"))}
        self.admin = {**self.trusting, "PERCH_TOKEN_FILE": str(write_secret(folder / "admin", ADMIN_TOKEN))}

    def serve(self, daemon: Daemon, *flags: Argument, at: str = "tls://127.0.0.1:0") -> str:
        """Starts the daemon with TLS and tokens, and gives its address."""
        daemon.environment |= self.server
        return address_of(daemon.start("--listen", at, *flags))


def fleet_of(daemon: Daemon) -> dict[str, Any]:
    return dict(daemon.status()["fleet"])


def address_of(daemon: Daemon) -> str:
    return daemon.await_line(r"listens at ((tls|tcp)://\S+)")[1]


class Redis:
    PASSWORD = "a password with spaces"
    DATABASE = "3"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.process: subprocess.Popen[bytes] | None = None
        self.port = 0

    def start(self) -> "Redis":
        """On the same port as before, if there was one."""
        port = self.port or free_port()
        settings = {"bind": "127.0.0.1", "port": str(port), "save": "", "requirepass": self.PASSWORD}
        log = self.folder / "redis.log"
        with log.open("wb") as output:
            flags = [word for name, value in settings.items() for word in (f"--{name}", value)]
            process = self.process = subprocess.Popen(
                ["redis-server", *flags], cwd=self.folder, stdout=output
            )
        eventually(lambda: process.poll() is not None or "Ready to accept" in log.read_text())
        if process.poll() is not None and not self.port and "already in use" in log.read_text():
            return self.start()
        assert process.poll() is None, log.read_text()
        self.port = port
        return self

    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/{self.DATABASE}"

    def ask(self, *command: str) -> str:
        login = ["-h", "127.0.0.1", "-p", str(self.port), "-a", self.PASSWORD, "-n", self.DATABASE]
        return subprocess.run(
            ["redis-cli", "-e", *login, *command],
            capture_output=True,
            text=True,
            check=True,
            timeout=PATIENCE,
        ).stdout.strip()

    def entries(self) -> list[str]:
        return [name for name in self.ask("KEYS", "*").split() if not name.endswith(":lease")]

    def leases(self) -> list[str]:
        return self.ask("KEYS", "*:lease").split()

    def send(self, number: int) -> None:
        assert self.process
        self.process.send_signal(number)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait(PATIENCE)
