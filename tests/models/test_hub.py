"""The real hub client, against a small stand-in for the hub on the loopback address."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants

from structgen.backends.sources import locate
from structgen.backends.weights import load_weights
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
            self.send_body(body)

    def send_body(self, body):
        if self.server.breaks_off and body.startswith(b"GGUF"):
            self.wfile.write(body[: len(body) // 2])
            self.server.breaks_off()
        else:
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
        server.requests, server.down, server.refused, server.breaks_off = [], False, set(), None
        quantized = {f"m-{name}.gguf": name.encode() for name in ("Q8_0", "Q4_K_M", "Q4_K_S")}
        quantized |= {f"f16/m-f16-0000{part}-of-00002.gguf": b"part %d" % part for part in (1, 2)}
        server.repositories = {"own/m": {"main": quantized | {"mmproj-f16.gguf": b"eye"}, "v1": {"m.gguf": b"old"}}}
        server.endpoint = endpoint = f"http://127.0.0.1:{server.server_port}"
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


@pytest.fixture
def whole(hub, tiny_gguf):
    """The bytes of a real model, which the hub has as own/real."""
    hub.repositories["own/real"] = {"main": {"real.gguf": tiny_gguf.read_bytes()}}
    return tiny_gguf.read_bytes()


def start_download(hub, setup=""):
    program = f"from structgen.backends.sources import locate\n{setup}\nprint(locate('own/real'))"
    settings = {"HF_ENDPOINT": hub.endpoint, "HF_HUB_CACHE": constants.HF_HUB_CACHE, "HF_HUB_OFFLINE": "0"}
    environment = os.environ | settings | {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    return subprocess.Popen([sys.executable, "-c", program], env=environment, stdout=-1, stderr=-1, text=True)


def test_a_connection_that_breaks_off_leaves_no_cut_model(hub, whole, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between the client's attempts
    hub.breaks_off = lambda: None
    with pytest.raises(ModelError, match="cannot fetch own/real"):
        locate("own/real")
    hub.breaks_off = None
    assert locate("own/real").read_bytes() == whole


def test_a_killed_download_leaves_no_cut_model(hub, whole):
    hub.breaks_off = lambda: process.kill()
    process = start_download(hub)
    assert process.communicate()[0] == ""
    hub.breaks_off = None
    assert locate("own/real").read_bytes() == whole


@pytest.mark.skipif(os.name != "posix", reason="needs a file size limit")
def test_a_download_that_the_disk_cannot_hold_leaves_no_cut_model(hub, whole):
    _, errors = start_download(hub, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (9000, 9000))").communicate()
    assert re.search(r"ModelError: cannot fetch own/real.*File too large", errors)
    assert locate("own/real").read_bytes() == whole


def test_two_processes_download_side_by_side(hub, whole):
    outputs = {process.communicate()[0] for process in [start_download(hub), start_download(hub)]}
    assert outputs == {f"{locate('own/real')}\n"}
    assert locate("own/real").read_bytes() == whole


def test_a_model_that_was_cut_in_the_cache_says_what_to_delete(hub, whole):
    locate("own/real").write_bytes(whole[:-1])
    with pytest.raises(ModelError, match="cut short") as caught:
        load_weights("own/real")
    os.remove(re.search(r"delete (.*) and get", str(caught.value))[1])
    assert locate("own/real").read_bytes() == whole


def test_a_warm_cache_serves_with_no_network_at_all(hub, whole):
    locate("own/real")
    hub.shutdown()
    hub.server_close()
    assert load_weights("own/real").path == load_weights("own/real:real.gguf").path


def test_a_choice_that_was_made_without_the_hub_does_not_last(hub):
    locate("own/m:Q8_0")
    hub.down = True
    assert locate("own/m").read_bytes() == b"Q8_0"
    hub.down = False
    assert locate("own/m").read_bytes() == b"Q4_K_M"


def test_some_shards_are_not_taken_for_the_model(hub):
    hub.refused = {"f16/m-f16-00002-of-00002.gguf"}
    with pytest.raises(ModelError, match="cannot fetch own/m"):
        locate("own/m:F16")
    hub.down = True
    with pytest.raises(ModelError, match=r"cannot fetch own/m.*only 1 of the 2 parts"):
        locate("own/m:F16")
    hub.down, hub.refused = False, set()
    assert len(list(locate("own/m:F16").parent.iterdir())) == 2


def test_a_download_needs_no_cache_of_our_own(hub, cache):
    cache.write_text("a file where the folder should be")
    assert locate("own/m").read_bytes() == b"Q4_K_M"


def test_a_refusal_comes_before_the_weights(hub, tmp_path):
    write_checkpoint(tmp_path / "other", architectures=["MambaForCausalLM"])
    hub.repositories["own/mamba"] = {"main": files_of(tmp_path / "other")}
    with pytest.raises(ModelError, match="MambaForCausalLM"):
        locate("own/mamba")
    assert not any("safetensors" in request for request in hub.requests)
