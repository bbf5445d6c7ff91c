"""A daemon's TCP ports, and clients that use them directly."""

import shutil
import socket
import ssl
from pathlib import Path

import pytest
from daemons import PATIENCE, eventually, perchd_program
from network import ADMIN_TOKEN, TOKEN, address_of, fleet_of, free_port, openssl, write_secret

SERVING = b"\x08\x01"


@pytest.fixture
def client(new_daemon):
    """A machine with no daemon of its own."""
    return new_daemon()


def refusal(client, address, env):
    done = client.compile("module", {"PERCH_SERVER": address, **env})
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done
    return done.stderr


def is_served(client, address, env):
    return client.compile("module", {"PERCH_SERVER": address, **env}).stdout == "module"


def identity(pair):
    return {"PERCH_TLS_CERT": str(pair[0]), "PERCH_TLS_KEY": str(pair[1])}


def test_a_token_lets_in_and_only_an_admins_may_stop(daemon, client, credentials):
    address = credentials.serve(daemon, "--log-level", "debug")
    wrong = {**credentials.user, "PERCH_TOKEN_FILE": str(write_secret(client.folder / "token", TOKEN + "x"))}
    assert "it needs a token" in refusal(client, address, credentials.trusting)
    assert "the token is not one of this daemon's" in refusal(client, address, wrong)
    assert not daemon.workers() and fleet_of(daemon)["unauthenticated"] == 2

    assert is_served(client, address, credentials.user) and len(daemon.workers()) == 1
    assert address in client.perch("status", env={"PERCH_SERVER": address, **credentials.user}).stdout
    denied = client.perch("stop", env={"PERCH_SERVER": address, **credentials.user})
    assert "token:laptop may not administer" in denied.stderr
    assert client.perch("stop", env={"PERCH_SERVER": address, **credentials.admin}).returncode == 0
    assert daemon.wait() == 0
    assert (
        "for token:laptop" in daemon.log() and TOKEN not in daemon.log() and ADMIN_TOKEN not in daemon.log()
    )


def test_a_certificate_lets_in_and_only_an_admins_may_stop(daemon, client, credentials):
    authority = credentials.authority
    flags = ["--listen-client-ca", authority.certificate, "--listen-admins", "ops,root"]
    address = address_of(daemon.start("--listen", "127.0.0.1:0", *credentials.tls, *flags))
    assert "it needs a client certificate" in refusal(client, address, credentials.user)
    refusal(client, address, credentials.trusting | identity(credentials.stranger.issue("ops")))
    assert not daemon.workers()

    builder = credentials.trusting | identity(authority.issue("builder"))
    assert is_served(client, address, builder)
    assert (
        "cert:builder may not administer"
        in client.perch("stop", env={"PERCH_SERVER": address, **builder}).stderr
    )
    ops = credentials.trusting | identity(authority.issue("ops"))
    assert client.perch("stop", env={"PERCH_SERVER": address, **ops}).returncode == 0
    assert daemon.wait() == 0


def ask_health(address, authority):
    """As gRPC's clients do, in HTTP/2 frames. Returns the answer's message."""

    def frame(kind, flags, stream, payload):
        return len(payload).to_bytes(3, "big") + bytes([kind, flags, 0, 0, 0, stream]) + payload

    fields = {
        ":method": "POST",
        ":scheme": "https",
        ":path": "/grpc.health.v1.Health/Check",
        ":authority": "perchd",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    headers = b"".join(bytes([0, len(n), *n.encode(), len(v), *v.encode()]) for n, v in fields.items())
    tls = ssl.create_default_context(cafile=authority)
    tls.verify_flags = ssl.VERIFY_DEFAULT
    tls.set_alpn_protocols(["h2"])
    plain = socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])), PATIENCE)
    with tls.wrap_socket(plain, server_hostname="127.0.0.1") as link, link.makefile("rb") as answers:
        link.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, b""))
        link.sendall(frame(1, 4, 1, headers) + frame(0, 1, 1, bytes(5)))
        while head := answers.read(9):
            payload = answers.read(int.from_bytes(head[:3], "big"))
            if head[3] == 0:
                return payload[5:]
    return None


def test_health_needs_no_credentials(daemon, credentials):
    authority = credentials.authority.certificate
    assert ask_health(credentials.serve(daemon, "--listen-client-ca", authority), authority) == SERVING


def test_a_client_refuses_a_server_that_it_cannot_verify(new_daemon, client, credentials):
    for certificate, key in (
        credentials.stranger.issue("server"),
        credentials.authority.issue("other", hosts="DNS:other.invalid"),
    ):
        daemon = new_daemon()
        address = credentials.serve(daemon, "--listen-cert", certificate, "--listen-key", key)
        assert "failed the TLS handshake" in refusal(client, address, credentials.user)
        assert daemon.status()["requests"] == 0


def test_plain_tcp_serves_loopback_and_uses_no_proxy(daemon, client):
    address = address_of(daemon.start("--listen", "tcp://localhost:0", "--listen-allow-anonymous"))
    proxy = f"http://127.0.0.1:{free_port()}"
    assert is_served(client, address, {"https_proxy": proxy, "grpc_proxy": proxy, "no_proxy": ""})
    assert "may not administer" in client.perch("stop", env={"PERCH_SERVER": address}).stderr
    assert "failed the TLS handshake" in refusal(
        client, address.replace("tcp://localhost", "tls://127.0.0.1"), {}
    )


def test_ipv6(daemon, client, credentials):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no ::1")
    assert is_served(client, credentials.serve(daemon, at="tls://[::1]:0"), credentials.user)


def test_a_client_needs_leave_for_plain_tcp_beyond_loopback(daemon, client, credentials):
    """0.0.0.0 is not a loopback address, and yet a connection to it stays on loopback."""
    address = credentials.serve(daemon, at="tcp://127.0.0.1:0").replace("127.0.0.1", "0.0.0.0")
    assert "set PERCH_ALLOW_PLAIN_TCP=1" in refusal(client, address, credentials.user)
    assert "PERCH_ALLOW_PLAIN_TCP" in client.refusal("--upstreams", address)
    plain = {**credentials.user, "PERCH_ALLOW_PLAIN_TCP": "1"}
    assert "in the clear" in refusal(client, address, plain)
    assert daemon.status()["requests"] == 0
    assert is_served(client, address, {**plain, "PERCH_ALLOW_PLAIN_TOKEN": "1"})


def test_a_listener_needs_leave_to_be_plain_or_open(daemon, credentials):
    """Only the settings are checked, so no port is opened even if the check is wrong."""
    tokens = ["--listen-tokens", credentials.tokens]
    for host in ("0.0.0.0", "[::]", "192.0.2.1", "[::ffff:192.0.2.1]"):
        assert "plain TCP beyond loopback" in daemon.refusal(
            "--check-config", "--listen", f"tcp://{host}:1", *tokens
        )
    for flags in (
        ["tls://127.0.0.1:1", *credentials.tls],
        ["tcp://127.0.0.1:1"],
        ["tcp://127.0.0.1:1", "--listen-client-ca", credentials.authority.certificate],
    ):
        assert "anyone could call it" in daemon.refusal("--check-config", "--listen", *flags)
    asked_for = ["--check-config", "--listen", "tcp://0.0.0.0:1", *tokens, "--listen-allow-plain"]
    assert daemon.launch(perchd_program(daemon.build), *asked_for).wait() == 0


def test_a_bad_address_is_named(daemon, client):
    for address, error in {
        "127.0.0.1": "it has no port",
        "tls://[::1]": "it has no port",
        "tls://::1:7411": "goes in brackets",
        "tls://[::g]:1": "not an IPv6 address",
        "tls://127.0.0.256:1": "not an IPv4 address",
        "tls://127.0.0.1:65536": "port is not a number",
        "tls://:1": "it has no host",
        "tls://localhost/x:1": "neither a name nor an IP address",
        "http://127.0.0.1:1": "neither tls:// nor tcp://",
    }.items():
        assert error in daemon.refusal("--check-config", "--listen", address)
        assert error in refusal(client, address, {})


def test_bad_files_are_named_and_not_quoted(daemon, client, credentials):
    daemon.environment |= credentials.server
    folder = daemon.folder
    openssl("pkey", "-in", credentials.key, "-aes256", "-passout", "pass:secret", "-out", folder / "locked")
    (folder / "cut").write_text(credentials.certificate.read_text()[:200])
    expired, expired_key = credentials.authority.issue("expired", days=-1)
    for flags, error in (
        (["--listen-cert", folder / "absent"], "absent"),
        (["--listen-cert", credentials.key], "holds no certificate"),
        (["--listen-cert", folder / "cut"], "damaged certificate"),
        (["--listen-cert", expired, "--listen-key", expired_key], "has expired"),
        (["--listen-key", expired_key], "is not that of the certificate"),
        (["--listen-key", folder / "locked"], "passphrase"),
        (["--listen-client-ca", credentials.tokens], "listen-client-ca: "),
        (["--listen-tokens", write_secret(folder / "a", f"\n{TOKEN}\n")], "a:2: a line must be LABEL TOKEN"),
        (["--listen-tokens", write_secret(folder / "b", f"{TOKEN} short")], "b:1: a token must be 16"),
        (
            ["--listen-tokens", write_secret(folder / "c", f"x {TOKEN}\ny {TOKEN} admin")],
            "c:2: an earlier line",
        ),
        (["--listen-tokens", write_secret(folder / "d", "# Nobody\n")], "holds no token"),
    ):
        assert error in daemon.refusal("--listen", "127.0.0.1:0", *flags) and TOKEN not in daemon.log()
    address = f"tls://127.0.0.1:{free_port()}"
    assert "PERCH_TLS_CA: " in refusal(client, address, {"PERCH_TLS_CA": str(credentials.key)})
    assert "go together" in refusal(client, address, {"PERCH_TLS_CERT": str(credentials.certificate)})
    assert "refused the connection" in refusal(client, address, credentials.user)
    spaced = write_secret(folder / "e", f"laptop {TOKEN}")
    assert "a token and nothing else" in refusal(client, address, {"PERCH_TOKEN_FILE": str(spaced)})


def test_tokens_and_authorities_that_others_can_write_are_refused(daemon, client, credentials):
    daemon.environment |= credentials.server
    tokens, authority = (
        Path(shutil.copy(path, daemon.folder))
        for path in (credentials.tokens, credentials.authority.certificate)
    )
    for flag, path in (("--listen-tokens", tokens), ("--listen-client-ca", authority)):
        path.chmod(0o666)
        assert f"others can write to {path}" in daemon.refusal("--listen", "127.0.0.1:0", flag, path)
    address = f"tls://127.0.0.1:{free_port()}"
    assert "others can write" in refusal(client, address, {"PERCH_TLS_CA": str(authority)})


def test_a_port_is_not_shared(daemon):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        address = f"tcp://127.0.0.1:{taken.getsockname()[1]}"
        assert "Address already in use" in daemon.refusal("--listen", address, "--listen-allow-anonymous")
    port = int(
        address_of(daemon.start("--listen", "tcp://127.0.0.1:0", "--listen-allow-anonymous")).split(":")[2]
    )
    with pytest.raises(OSError, match="in use"):
        socket.create_server(("127.0.0.1", port), reuse_port=True)


def test_files_read_the_same_from_windows_and_by_relative_paths(daemon, client, credentials, monkeypatch):
    def resave(path):
        return write_secret(
            client.folder / path.name, "\ufeff" + path.read_text().replace("\n", "\r\n").rstrip()
        )

    flags = ["--listen-cert", resave(credentials.certificate), "--listen-key", resave(credentials.key)]
    address = credentials.serve(daemon, *flags, "--listen-tokens", resave(credentials.tokens))
    resave(credentials.authority.certificate)
    write_secret(client.folder / "token", f"\ufeff{TOKEN}\r\n")
    monkeypatch.chdir(client.folder)
    assert is_served(client, address, {"PERCH_TLS_CA": "ca.pem", "PERCH_TOKEN_FILE": "token"})


def test_rotated_tokens_and_certificates_are_taken_up(daemon, client, credentials):
    certificate, key, tokens = (
        shutil.copy(path, daemon.folder)
        for path in (credentials.certificate, credentials.key, credentials.tokens)
    )
    address = credentials.serve(
        daemon, "--listen-cert", certificate, "--listen-key", key, "--listen-tokens", tokens
    )
    write_secret(daemon.folder / "tokens", "half-written\n")
    eventually(lambda: is_served(client, address, credentials.user) and "keeping the tokens" in daemon.log())

    write_secret(daemon.folder / "tokens", f"operator {ADMIN_TOKEN}\n")
    for new, old in zip(credentials.stranger.issue("renewed"), (certificate, key), strict=True):
        shutil.copy(new, old)
    trusting = {"PERCH_TLS_CA": str(credentials.stranger.certificate)}
    eventually(lambda: is_served(client, address, credentials.admin | trusting))
    eventually(lambda: not is_served(client, address, credentials.user | trusting))
    assert "not one of this daemon's" in refusal(client, address, credentials.user | trusting)


def test_a_remote_caller_cannot_name_a_file(daemon, client, credentials):
    address = credentials.serve(daemon)
    present = write_secret(daemon.folder / "libdevice", "")
    assert daemon.compile("module", {"PERCH_LIBDEVICE": str(present)}).returncode == 0
    answers = {
        refusal(client, address, {**credentials.admin, "PERCH_LIBDEVICE": str(path)}).split(": ", 2)[2]
        for path in (present, daemon.folder / "absent")
    }
    assert len(answers) == 1 and "its own libdevice" in answers.pop() and len(daemon.workers()) == 1
    assert is_served(client, address, {**credentials.user, "PERCH_LIBDEVICE": "none"})
