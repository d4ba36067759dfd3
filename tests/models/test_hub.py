"""The real hub client, against a small stand-in for the hub on the loopback address."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants

from structgen.backends.sources import locate
from structgen.errors import ModelError
from tests.models.checkpoints import write_checkpoint

ROUTE = re.compile(r"(/api/models)?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+))?/?(.*)")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append(self.path)
        _, name, action, revision, file = ROUTE.fullmatch(urlsplit(self.path).path).groups()
        if hub.down:
            return self.answer(400, b"")
        if name not in hub.repositories:
            return self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        revisions = hub.repositories[name]
        files = revisions.get(revision or "main") or {sha(files): files for files in revisions.values()}.get(revision)
        if files is None:
            return self.answer(404, b"", {"X-Error-Code": "RevisionNotFound"})
        if action == "resolve":
            if file in hub.refused:
                return self.answer(400, b"")
            return self.answer(200, files[file], {"X-Repo-Commit": sha(files), "ETag": sha(files[file])})
        if action == "tree":
            listing = [
                {"type": "file", "path": path, "size": len(data), "oid": sha(data)} for path, data in files.items()
            ]
        else:
            listing = {"id": name, "sha": sha(files), "siblings": [{"rfilename": path} for path in files]}
        return self.answer(200, json.dumps(listing).encode())

    do_HEAD = do_GET

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def sha(value):
    return hashlib.sha1(repr(value).encode()).hexdigest()


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def hub(tmp_path, cache, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.down, server.refused = [], False, set()
        quantized = {f"m-{name}.gguf": name.encode() for name in ("Q8_0", "Q4_K_M", "Q4_K_S")}
        quantized |= {f"f16/m-f16-0000{part}-of-00002.gguf": b"part %d" % part for part in (1, 2)}
        server.repositories = {"own/m": {"main": quantized | {"mmproj-f16.gguf": b"eye"}, "v1": {"m.gguf": b"old"}}}
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_quantization_picks_its_file_and_no_other(hub, capfd):
    assert locate("own/m:q8_0").read_bytes() == b"Q8_0"
    assert not any("Q4" in request for request in hub.requests)
    assert locate("own/m").read_bytes() == b"Q4_K_M"
    assert locate("own/m", quantization="Q4_K_S").read_bytes() == b"Q4_K_S"
    assert locate("hf.co/own/m:m-Q8_0.gguf").read_bytes() == b"Q8_0"
    assert capfd.readouterr() == ("", "")


def test_all_shards_are_fetched(hub):
    first = locate("own/m:F16")
    assert [path.read_bytes() for path in sorted(first.parent.iterdir())] == [b"part 1", b"part 2"]
    assert first.read_bytes() == b"part 1"


def test_a_revision_pins_the_model(hub):
    assert locate("own/m", revision="v1").read_bytes() == b"old"
    assert locate("own/m", revision=sha({"m.gguf": b"old"})).read_bytes() == b"old"


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("own/m:Q2_K", {}, "no Q2_K file; choose one of F16, Q4_K_M, Q4_K_S, Q8_0"),
        ("own/m", {"revision": "v9"}, "no revision 'v9'"),
        ("own/other", {}, "neither a path here nor a hub repository"),
    ],
)
def test_what_the_hub_lacks_is_named(hub, source, options, cause):
    with pytest.raises(ModelError, match=cause):
        locate(source, **options)


def test_a_known_name_needs_no_network_until_it_is_refreshed(hub):
    first = locate("own/m")
    hub.repositories["own/m"]["main"] = {"m-Q4_K_M.gguf": b"new"}
    hub.requests.clear()
    assert locate("own/m") == first
    assert hub.requests == []
    assert locate("own/m", refresh=True).read_bytes() == locate("own/m").read_bytes() == b"new"


def test_the_clients_cache_serves_when_the_hub_does_not(hub, checkpoint):
    hub.repositories["own/tiny"] = {"main": files_of(checkpoint)}
    locate("own/tiny", quantization="Q8_0")
    hub.down = True
    assert locate("own/tiny:Q4_0").read_bytes().startswith(b"GGUF")
    with pytest.raises(ModelError, match="cannot fetch own/m"):
        locate("own/m")


def test_a_failed_download_is_taken_up_again(hub, checkpoint):
    hub.repositories["own/tiny"] = {"main": files_of(checkpoint)}
    hub.refused = {"model.safetensors"}
    with pytest.raises(ModelError, match="cannot fetch own/tiny"):
        locate("own/tiny")
    hub.down = True
    with pytest.raises(ModelError, match="cannot fetch own/tiny"):
        locate("own/tiny")
    hub.down, hub.refused = False, set()
    assert locate("own/tiny").read_bytes().startswith(b"GGUF")


def test_a_refusal_comes_before_the_weights(hub, tmp_path):
    write_checkpoint(tmp_path / "other", architectures=["MambaForCausalLM"])
    hub.repositories["own/mamba"] = {"main": files_of(tmp_path / "other")}
    with pytest.raises(ModelError, match="MambaForCausalLM"):
        locate("own/mamba")
    assert not any("safetensors" in request for request in hub.requests)
