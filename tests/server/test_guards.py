"""Access, limits, and clients that leave."""

import json
import os
import socket
import sys
import threading

import openai
import pytest

from structgen import Grammar, UsageError
from structgen.server.settings import Settings
from tests.server.support import CHAT, HELLO, eventually, finish, serving

ASK = {"messages": HELLO}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "example.org"])
def test_an_open_address_needs_a_key_or_the_flag(host):
    with pytest.raises(UsageError, match="--api-key"):
        Settings(host=host)
    assert Settings(host=host, api_key="k").host == Settings(host=host, no_auth=True).host


@pytest.mark.parametrize("settings", [{"api_key": ""}, {"api_key": "k", "no_auth": True}, {"allow_origins": ["*"]}])
def test_settings_that_would_leave_the_door_open_are_refused(settings):
    with pytest.raises(UsageError):
        Settings(**settings)


def test_the_key_guards_all_but_health(actor):
    with serving(actor, api_key="secret") as server:
        assert server.client("secret").chat.completions.create(model="any", messages=HELLO).choices
        with pytest.raises(openai.AuthenticationError):
            server.client("secre").models.list()
        assert [server.send(path).status for path in ("/health", "/metrics", "/v1/models")] == [200, 401, 401]
        assert server.send(CHAT, ASK, {"Authorization": "Bearer sécret"}).status == 401
        assert server.send(CHAT, ASK, {"X-Api-Key": "secret", "Host": "models.example"}).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://site.example", "Content-Type": "text/plain"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3000"},
        {"Host": "site.example:8000"},
        {"Host": "127.0.0.1.site.example"},
        {"Host": "[bad"},
    ],
)
def test_a_web_page_cannot_drive_it(stage, actor, headers):
    passes = len(actor.context.passes)
    reply = stage.send(CHAT, ASK, headers)
    assert (reply.status, reply.headers["access-control-allow-origin"]) == (403, None)
    assert len(actor.context.passes) == passes


def test_but_an_allowed_one_can(actor):
    site = "http://localhost:3000"
    with serving(actor, allow_origins=[site], allow_hosts=["Models.example"]) as server:
        preflight = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        assert server.send(CHAT, None, preflight | {"Origin": site}, "OPTIONS").status == 200
        assert server.send(CHAT, ASK, {"Origin": site}).headers["access-control-allow-origin"] == site
        assert server.send(CHAT, ASK, {"Origin": site + "0"}).status == 403
        for host in ("models.example:80", "localhost:1", "[::1]:8000"):
            assert server.send(CHAT, ASK, {"Host": host}).status == 200


def test_no_request_reads_a_file_or_opens_a_connection(stage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.json").write_text('{"const": "hidden-word"}')
    (tmp_path / "private.lark").write_text('WORD: "hidden-word"')
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        own_url = f"http://127.0.0.1:{listener.getsockname()[1]}/private.json"
        places = ["private.json", str(tmp_path / "private.json"), (tmp_path / "private.json").as_uri(), own_url]
        requests = [{"json_schema": {"$ref": place}} for place in places]
        requests += [{"json_schema": {"$id": tmp_path.as_uri() + "/", "$ref": "private.json"}}]
        requests += [{"guided_json": place} for place in places]
        requests += [{"tools": [{"function": {"name": "f", "parameters": place}}]} for place in places]
        requests += [{"tools": [{"function": {"name": "f", "parameters": {"$ref": place}}}]} for place in places]
        requests += [{"guided_grammar": f"%import {name}.WORD\nstart: WORD"} for name in ("private", ".private")]
        for fields in requests:
            reply = stage.chat(**fields)
            assert (reply.status, "hidden-word" in reply.text) == (400, False), fields
        assert stage.chat(model=own_url).data["model"] == "scripted"
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_body_size_tokens_and_time_have_limits(actor):
    with serving(actor, max_body_size=200, max_tokens=2) as server:
        large = json.dumps({"messages": HELLO, "user": "x" * 200}).encode()
        for body in (large, iter([large[:150], large[150:]]), large * 100_000):
            reply = server.send(CHAT, body, {"Connection": "close"})
            assert (reply.status, "200 bytes" in reply.error["message"]) == (413, True)
        assert server.chat(max_tokens=3).error["param"] == "max_tokens"
        assert server.chat().data["usage"]["completion_tokens"] == 2
    with serving(actor, timeout=0) as server:
        assert server.chat().status == 504
        assert server.chat(stream=True).events[-1]["error"]["code"] == "timeout"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"guided_regex": "(" * 5000 + ")" * 5000}, "limit nesting"),
        ({"guided_json": '{"items":' * 50_000 + "{}" + "}" * 50_000}, "limit nesting"),
        ({"guided_regex": "((a{1000}){1000}){1000}"}, "limit"),
        ({"json_schema": {"type": "string", "pattern": r"^(a+)+\1$"}}, "back-reference"),
    ],
)
def test_a_source_past_a_limit_is_refused(stage, fields, cause):
    reply = stage.chat(**fields)
    assert (reply.status, cause in reply.error["message"]) == (400, True)


def test_so_is_a_body_that_nests_too_deeply(stage):
    reply = stage.send(CHAT, '{"json_schema":' + '{"items":' * 50_000 + "{}" + "}" * 50_001)
    assert (reply.status, "nests too deeply" in reply.error["message"]) == (400, True)


def test_a_pattern_that_makes_re_backtrack_is_answered(stage, actor):
    actor.script = '"' + "a" * 40 + '"'
    assert stage.chat(json_schema={"type": "string", "pattern": "^((a+)+b|a*)$"}).content == actor.script


def test_a_body_that_breaks_off_is_not_awaited_for_ever(stage, monkeypatch):
    monkeypatch.setattr("structgen.server.uploads._LONGEST_SILENCE", 0.05)
    reply = stage.send(CHAT, b"{", {"Content-Length": "100"})
    assert (reply.status, reply.error["message"]) == (408, "the body broke off after 1 bytes")


def test_a_full_queue_gives_429_until_there_is_room(actor):
    with serving(actor, max_queue=3) as server:
        actor.running.clear()
        waiting = server.open(CHAT, ASK | {"n": 3})
        eventually(lambda: server.metric("structgen_queue_length") == 3)
        refused = server.chat()
        assert (refused.status, refused.headers["retry-after"], server.send("/health").status) == (429, "1", 200)
        actor.running.set()
        assert len(finish(waiting).data["choices"]) == 3
        eventually(lambda: server.metric("structgen_queue_length") == 0)
        assert server.chat().status == 200


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_frees_its_sequence(stage, actor, stream):
    actor.script = "word " * 500
    left, passes = stage.metric("structgen_requests_total", status="499"), len(actor.context.passes)
    actor.running.clear()
    connection = stage.open(CHAT, ASK | {"stream": stream})
    eventually(lambda: actor.scheduler.stats.running == 1)
    connection.close()
    eventually(lambda: stage.metric("structgen_queue_length") == 0)
    actor.running.set()
    eventually(lambda: actor.scheduler.stats.running == 0)
    assert len(actor.context.passes) < passes + 5  # Only the turn under way, which may be split into a few.
    assert stage.metric("structgen_requests_total", status="499") == left + 1


def test_slow_schemas_hold_up_nobody_and_are_dropped_with_their_clients(stage, actor, monkeypatch):
    compiling, compiled, from_regex = threading.Semaphore(0), threading.Event(), Grammar.from_regex

    def slowly(pattern):
        compiling.release()
        compiled.wait(30)
        return from_regex(pattern)

    monkeypatch.setattr(Grammar, "from_regex", slowly)
    first, *others = [stage.open(CHAT, ASK | {"guided_regex": f"slow{number}"}) for number in range(40)]
    for connection in (first, *others):
        assert compiling.acquire(timeout=30), connection
    assert stage.chat().content == "Hi there."
    for connection in others:
        connection.close()
    compiled.set()
    assert finish(first).content == "slow0"
    eventually(lambda: stage.metric("structgen_queue_length") == actor.scheduler.stats.running == 0)


@pytest.mark.skipif(sys.platform != "linux" or os.nice(0) == 19, reason="threads have no priority to lose")
def test_a_slow_schema_yields_its_core_and_the_next_one_starts_afresh(stage, monkeypatch):
    own, priorities, from_regex = os.nice(0), [], Grammar.from_regex

    def watched(pattern):
        if pattern == "lengthy":
            eventually(lambda: os.nice(0) > own)
            monkeypatch.setattr("structgen.server.starting._GRACE", 60)
        priorities.append(os.nice(0))
        return from_regex(pattern)

    monkeypatch.setattr(Grammar, "from_regex", watched)
    assert [stage.chat(guided_regex=word).content for word in ("lengthy", "brief")] == ["lengthy", "brief"]
    assert priorities[0] > priorities[1] == own == os.nice(0)


def test_a_fault_of_the_server_gives_away_nothing_and_spares_later_requests(stage, actor, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(actor.context, "logits", lambda tokens: {}["private detail"])
        reply = stage.chat()
    assert (reply.status, "private detail" in reply.text, "private detail" in caplog.text) == (500, False, True)
    assert stage.chat().content == "Hi there."


def test_metrics_count_by_route_and_not_by_path(stage):
    tokens = stage.metric("structgen_generated_tokens_total")
    used = stage.chat().data["usage"]["completion_tokens"]
    assert stage.metric("structgen_generated_tokens_total") == tokens + used
    assert stage.metric("structgen_request_seconds_count", route=CHAT) > 0
    assert stage.send("/nowhere").error["message"].startswith(f"Not Found: GET /nowhere. This server has POST {CHAT}")
    assert (stage.send(CHAT).status, stage.send("/health", method="HEAD").status) == (405, 200)
    assert "nowhere" not in stage.send("/metrics").text
