"""The manifests and the Containerfile are validated, and their pods' commands run with no container."""

import json
import os
import re
import subprocess
import tomllib
import urllib.request

import pytest
from daemons import eventually
from installations import DEPLOY, ROOT, call, missing, user_of
from network import address_of, free_port

yaml = pytest.importorskip("yaml")

FOLDER = DEPLOY / "kubernetes"
KUSTOMIZATION = yaml.safe_load((FOLDER / "kustomization.yaml").read_text())
OBJECTS = {
    (each["kind"], each["metadata"]["name"]): each
    for name in KUSTOMIZATION["resources"]
    for each in yaml.safe_load_all((FOLDER / name).read_text())
}
SETTINGS = tomllib.loads((FOLDER / "perchd.toml").read_text())
PANELS = json.loads((DEPLOY / "grafana/perch.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


def pod(name):
    return OBJECTS["Deployment", name]["spec"]["template"]


def container(name):
    return pod(name)["spec"]["containers"][0]


def ports(name):
    return {port["name"]: port["containerPort"] for port in container(name)["ports"]}


def assert_conforms(value, kind, models):
    """Unlike the client's own reader, this refuses a field that the API does not have."""
    if kind.startswith(("list[", "dict(")):
        assert isinstance(value, list if kind[0] == "l" else dict), value
        for each in value if kind[0] == "l" else value.values():
            assert_conforms(each, re.search(r"(\w+)\W$", kind)[1], models)
    elif model := getattr(models, kind, None):
        fields = {name: field for field, name in model.attribute_map.items()}
        assert value.keys() <= fields.keys(), kind
        model(**{fields[name]: each for name, each in value.items()})  # Checks for what is required.
        for name, each in value.items():
            assert_conforms(each, model.openapi_types[fields[name]], models)
    else:
        assert kind in (type(value).__name__, "object"), (value, kind)


def test_each_object_conforms_to_the_api():
    models = pytest.importorskip("kubernetes.client.models")
    assert {path.name for path in FOLDER.glob("*.yaml")} == {
        "kustomization.yaml",
        *KUSTOMIZATION["resources"],
    }
    for (kind, _), each in OBJECTS.items():
        name = each["apiVersion"].rpartition("/")[2].upper() + kind
        # Debian 12's client knows autoscaling/v2 by its earlier name.
        assert_conforms(each, name if hasattr(models, name) else name.replace("V2", "V2beta2"), models)
    with pytest.raises(AssertionError):
        assert_conforms({"name": "perchd", "livenesProbe": {}}, "V1Container", models)


def test_the_objects_agree():
    for (kind, name), each in OBJECTS.items():
        spec = each.get("spec", {})
        if selector := spec.get("selector") or spec.get("podSelector"):
            assert selector.get("matchLabels", selector) == pod(name)["metadata"]["labels"]
        if kind == "Service":
            assert all(ports(name)[port["targetPort"]] == port["port"] for port in spec["ports"])
        for rule in spec.get("ingress", []):
            assert all(port["port"] in ports(name) for port in rule["ports"])
    assert SETTINGS["listen"] == [f"tls://0.0.0.0:{ports('perchd')['grpc']}"]
    assert SETTINGS["metrics-listen"] == f"0.0.0.0:{ports('perchd')['metrics']}"
    assert SETTINGS["redis"] == f"redis://perch-redis:{ports('perch-redis')['redis']}"
    delay = int(container("perchd")["lifecycle"]["preStop"]["exec"]["command"][1])
    assert delay + SETTINGS["drain-time"] < pod("perchd")["spec"]["terminationGracePeriodSeconds"]
    memory = int(container("perchd")["resources"]["limits"]["memory"].removesuffix("Gi")) * 1024
    assert SETTINGS["jobs"] * SETTINGS["memory-limit"] < memory


def test_the_containerfile_suits_the_pod(prefix):
    text = re.sub(r"\\\n|^#.*", "", (DEPLOY / "Containerfile").read_text(), flags=re.MULTILINE)
    steps = [line.split(maxsplit=1) for line in text.splitlines() if line]
    last, context = dict(steps), pod("perchd")["spec"]["securityContext"]
    for word, rest in steps:
        if word == "RUN":
            call("sh", "-n", "-c", re.sub(r"^--mount\S+", "", rest))
    assert os.access(ROOT / re.search(r"RUN /src/(\S+)", text)[1], os.X_OK)
    assert last["USER"] == f"{context['runAsUser']}:{context['runAsGroup']}" and context["runAsUser"]
    assert (prefix / "bin" / json.loads(last["ENTRYPOINT"])[0]).exists()
    assert json.loads(last["CMD"]) == container("perchd")["args"]
    assert set(map(int, last["EXPOSE"].split())) == set(ports("perchd").values())
    assert last["ENV"] == f"PERCH_CACHE_DIR={SETTINGS['cache-dir']}"


@pytest.fixture
def redis_port(secrets, tmp_path):
    port, spec, log = free_port(), container("perch-redis"), tmp_path / "redis.log"
    password = (secrets / spec["env"][0]["valueFrom"]["secretKeyRef"]["key"]).read_text()
    command = [word.replace("$(PASSWORD)", password) for word in spec["command"] + spec["args"]]
    with log.open("wb") as output:
        redis = subprocess.Popen(
            [*command, "--bind", "127.0.0.1", "--port", str(port)], cwd=tmp_path, stdout=output
        )
    try:
        eventually(lambda: "Ready to accept" in log.read_text())
        yield port
    finally:
        redis.kill()
        redis.wait()


def mount_volumes(root, secrets):
    """Folders in their place, as the kubelet lays them out. Gives the pod's arguments for them."""
    volumes = {each["name"]: each for each in pod("perchd")["spec"]["volumes"]}
    for mount in container("perchd")["volumeMounts"]:
        folder, volume = root / mount["mountPath"][1:], volumes[mount["name"]]
        (folder / "..data").mkdir(parents=True)
        items = volume.get("secret", {}).get("items", [])
        files = {item["path"]: (secrets / item["key"]).read_text() for item in items}
        if "configMap" in volume:
            files["perchd.toml"] = (FOLDER / "perchd.toml").read_text().replace('= "/', f'= "{root}/')
        for name, text in files.items():
            (folder / "..data" / name).touch(0o600)
            (folder / "..data" / name).write_text(text)
            (folder / name).symlink_to(f"..data/{name}")
        if "emptyDir" in volume:
            folder.chmod(0o777)
    return [f"{root}{word}" if word[0] == "/" else word for word in container("perchd")["args"]]


def test_a_pod_serves_and_has_the_metrics_that_are_asked_for(daemon, prefix, secrets, redis_port, blend):
    arguments = mount_volumes(daemon.folder, secrets)
    del daemon.environment["PERCH_CACHE_DIR"]
    call(daemon.build / "bin/perchd", *arguments, "--check-config", env=daemon.environment)
    local = (
        "--listen=tls://127.0.0.1:0",
        "--metrics-listen=127.0.0.1:0",
        f"--redis=redis://127.0.0.1:{redis_port}",
    )
    daemon.start(*arguments, *local, "--log-format=text")
    with user_of(prefix) as user:
        credentials = {"PERCH_TLS_CA": str(secrets / "ca.crt"), "PERCH_TOKEN_FILE": str(secrets / "token")}
        assert ".entry" in user.call(
            "perch", "compile", "--force", blend, PERCH_SERVER=address_of(daemon), **credentials
        )

    def probe(kind):
        url = (
            daemon.await_line(r"metrics are at (http://[\d.:]+)")[1]
            + container("perchd")[kind]["httpGet"]["path"]
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return reply.read().decode()

    assert probe("startupProbe") and probe("livenessProbe")
    eventually(lambda: 'perch_redis_total{event="store"} 1' in probe("readinessProbe"))
    samples = re.findall(r"^(\w+)(\S*) ", probe("readinessProbe"), re.MULTILINE)

    def assert_served(name, *labels):
        assert any(served == name and all(label in text for label in labels) for served, text in samples), (
            name
        )

    for query in QUERIES:
        selectors = re.findall(r'(\w+)\{instance=~"\$instance",?(.*?)\}', query)
        groups = [f"{label}=" for label in re.findall(r"by \((\w+)\)", query) if label != "instance"]
        assert selectors and len(selectors) == query.count("{")
        for name, label in selectors:
            assert_served(name, label, *groups)
    scaled = OBJECTS["HorizontalPodAutoscaler", "perchd"]["spec"]["metrics"][-1]["pods"]["metric"]
    assert_served(
        scaled["name"], *(f'{key}="{value}"' for key, value in scaled["selector"]["matchLabels"].items())
    )


@pytest.mark.skipif(missing("promtool"), reason="there is no promtool")
def test_the_dashboards_queries_are_promql(tmp_path):
    rules = [{"record": f"q{i}", "expr": re.sub(r"\$__\w+", "5m", query)} for i, query in enumerate(QUERIES)]
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [{"name": "perch", "rules": rules}]}))
    call("promtool", "check", "rules", tmp_path / "rules.json")
