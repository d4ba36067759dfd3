import asyncio
import dataclasses
import gc
import random
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from structgen.errors import LimitError, ModelError, UsageError
from structgen.grammar import Grammar
from structgen.runtime import ContextOverflowError, DecodeCancelledError, DecodeTimeoutError, rota
from structgen.runtime.costs import CostCurve


def greedy(logits, prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(logits(tokens).argmax()))
    return tokens[len(prompt) :]


def ids(completion):
    return [token.id for token in completion.tokens]


@pytest.mark.parametrize("can_rewind", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_a_crowded_cache_changes_no_answer(rig, seed, can_rewind):
    chance = random.Random(seed)
    crowded = rig(size=200, sequences=chance.choice([2, 5, 8]), can_rewind=can_rewind)
    crowded.context.parallel = chance.randint(1, crowded.context.sequences)
    stems = [chance.randbytes(chance.randint(1, 70)) for _ in range(3)]
    cases = [
        (chance.choice(stems)[: chance.randint(1, 70)] + chance.randbytes(chance.randint(0, 9)), chance.randint(1, 110))
        for _ in range(24)
    ]
    jobs = crowded.scheduler.submit_all([crowded.request(prompt, max_tokens=count) for prompt, count in cases])
    for job in jobs[::7]:
        job.cancel()
    for index, (job, (prompt, count)) in enumerate(zip(jobs, cases, strict=True)):
        if index % 7:
            assert ids(job.result()) == greedy(crowded.context.logits, prompt, count)
    cells = {id(cell) for cells in crowded.context.cells for cell in cells}
    assert crowded.scheduler.stats.cells_used == len(cells)


def test_answers_that_outgrow_the_cache_take_turns(rig):
    small = rig(size=128)
    jobs = small.scheduler.submit_all([small.request(bytes([first]), max_tokens=100) for first in b"ab"])
    assert [ids(job.result()) for job in jobs] == [greedy(small.context.logits, [first], 100) for first in b"ab"]
    assert small.scheduler.stats.preemptions


def test_concurrent_requests_share_passes(rig):
    one = rig()
    jobs = one.scheduler.submit_all([one.request(bytes([n]), max_tokens=20, drafts=False) for n in range(6)])
    assert all(job.result().usage.completion_tokens == 20 for job in jobs)
    assert len(one.context.passes) == 20


@pytest.mark.parametrize("can_rewind", [True, False])
def test_a_shared_prefix_is_evaluated_once(rig, can_rewind):
    one, stem = rig(can_rewind=can_rewind), bytes(range(200))
    jobs = one.scheduler.submit_all([one.request(stem + bytes([n, n]), max_tokens=1) for n in range(4)])
    assert [job.result().usage.cached_tokens for job in jobs] == [0, 200, 200, 200]
    assert one.context.evaluated == 200 + 4 * 2


def test_a_cached_prompt_has_its_last_token_evaluated_again(rig):
    one = rig()
    first, second = (one.run(b"the same prompt", max_tokens=5) for _ in range(2))
    assert (second.usage.cached_tokens, second.text) == (14, first.text)
    assert one.run(b"the same prompt", max_tokens=5, reuse_prompt=False).usage.cached_tokens == 0


def test_a_recurrent_model_learns_where_prompts_part(rig):
    one, stem = rig(can_rewind=False, parallel=4), b"a long instruction: "
    cached = [one.run(stem + own, max_tokens=2).usage.cached_tokens for own in (b"xx", b"yy", b"zz", b"zz")]
    assert cached == [0, 0, len(stem), len(stem) + 1]


def test_the_least_recently_used_prefix_is_evicted(rig):
    one = rig(size=100)
    prompts = [bytes([letter]) * 40 for letter in b"abacab"]
    assert [one.run(prompt, max_tokens=1).usage.cached_tokens for prompt in prompts] == [0, 0, 39, 0, 39, 0]


def test_forks_of_one_prompt_do_not_push_out_another(rig):
    one = rig(sequences=8, parallel=4)
    one.run(b"a" * 50, max_tokens=1)
    for job in one.scheduler.submit_all([one.request(b"b" * 50 + bytes([n]), max_tokens=2) for n in range(20)]):
        job.result()
    assert one.run(b"a" * 50, max_tokens=1).usage.cached_tokens == 49


@pytest.mark.parametrize(("window", "reused"), [(None, 10), (4, 0)])
def test_a_prefix_that_a_sliding_window_forgot_is_not_reused(rig, window, reused):
    state, other = rig().scheduler.evaluate(list(b"0123456789abcdef")), rig()
    other.context.window = window
    assert other.run(state.tokens, state=state, max_tokens=1).usage.cached_tokens == 15
    assert other.run(b"0123456789!", max_tokens=1).usage.cached_tokens == reused


def test_forks_of_a_short_prompt_share_its_pass(rig):
    one, prompts = rig(), [b"twenty tokens shared" + own for own in (b"abc", b"abd", b"x", b"")]
    jobs = one.scheduler.submit_all([one.request(prompt, max_tokens=1) for prompt in prompts])
    assert [ids(job.result()) for job in jobs] == [greedy(one.context.logits, prompt, 1) for prompt in prompts]
    assert [len(entries) for entries in one.context.passes] == [23 + 1 + 1 + 1]


def test_a_long_prompt_does_not_starve_a_running_answer(rig):
    one = rig()
    reached, resume = one.context.pause_at(2)
    running = one.submit(b"a", max_tokens=40, drafts=False)
    reached.wait()
    late = one.submit(b"b" * 600, max_tokens=1)
    resume.set()
    running.result(), late.result()
    wide = [entries for entries in one.context.passes if len(entries) > 1]
    assert len(wide) > 4 and all(entries[0].sequence != entries[-1].sequence for entries in wide)


def test_a_repeatable_request_runs_alone_from_nothing(rig):
    one = rig()
    requests = [one.request(b"one prompt", max_tokens=4, repeatable=index == 1) for index in range(3)]
    results = [job.result() for job in one.scheduler.submit_all(requests)]
    assert results[1].usage.cached_tokens == 0
    assert all(len({entry.sequence for entry in entries}) == 1 for entries in one.context.passes)


@pytest.mark.parametrize("prompt", [b"a", b"a" * 600], ids=["decoding", "prefill"])
def test_cancelling_stops_at_the_next_pass(rig, prompt):
    one = rig()
    reached, resume = one.context.pause_at(1)
    job = one.submit(prompt)
    reached.wait()
    job.cancel()
    with pytest.raises(DecodeCancelledError):
        job.result()
    resume.set()
    one.run(b"z", max_tokens=1)
    assert len(one.context.passes) == 3 and one.scheduler.stats.running == 0


def test_an_interrupt_cancels(rig, monkeypatch):
    one = rig()
    reached, resume = one.context.pause_at(0)
    job = one.submit()
    reached.wait()
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(threading.Event, "wait", lambda event: (_ for _ in ()).throw(KeyboardInterrupt))
        job.result()
    resume.set()
    assert job.done


def test_a_timeout_ends_waiting_and_running_requests(rig):
    one = rig(size=10**6, parallel=1)
    for job in one.scheduler.submit_all([one.request(timeout=0.05), one.request(b"other", timeout=0.01)]):
        with pytest.raises(DecodeTimeoutError):
            job.result()
    assert one.run(max_tokens=2).finish_reason == "length"


def test_asyncio_waits_without_threads_and_cancels(rig):
    one = rig("hello", parallel=2)

    async def read():
        return "".join([chunk.text async for chunk in one.submit()])

    async def main():
        _, resume = one.context.pause_at(0)
        threads = threading.active_count()
        readers = [asyncio.create_task(read()) for _ in range(40)]
        abandoned = one.submit()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(abandoned, 0.01)
        assert abandoned.done and threading.active_count() == threads
        resume.set()
        assert await asyncio.gather(*readers) == ["hello"] * 40

    asyncio.run(main())


def test_a_failing_hook_or_callback_fails_nothing_else(rig):
    one = rig("fine")
    bad, good = one.scheduler.submit_all([one.request(hook=lambda step: 1 / 0), one.request()])
    with pytest.raises(ZeroDivisionError):
        bad.result()
    assert good.result().text == "fine"
    _, resume = one.context.pause_at(len(one.context.passes))
    job = one.submit()
    job.add_done_callback(lambda job: 1 / 0)
    resume.set()
    assert job.result().text == one.run().text == "fine"


def test_the_loop_outlives_a_failed_pass(rig):
    one = rig("fine")

    def fail_once(entries):
        one.context.before_pass = lambda entries: None
        raise ModelError("out of memory")

    one.context.before_pass = fail_once
    with pytest.raises(ModelError, match="out of memory"):
        one.run()
    assert one.run().text == "fine"


@pytest.mark.parametrize("ending", ["finished", "cancelled"])
def test_a_request_is_released_when_it_ends(rig, ending):
    one = rig("abc")

    def hook(step):
        return None

    job, watched = one.submit(grammar=Grammar.from_regex("[a-c]+"), hook=hook), weakref.ref(hook)
    del hook
    job.result() if ending == "finished" else job.cancel()
    one.run()
    gc.collect()
    assert watched() is None


def test_closing_cancels_and_frees(rig):
    one = rig(size=10**6)
    job = one.submit()
    one.scheduler.close()
    with pytest.raises(DecodeCancelledError, match="closed"):
        job.result()
    with pytest.raises(ModelError, match="closed"):
        one.submit()
    assert one.context.closed


def test_a_prompt_that_does_not_fit_is_refused_with_both_counts(rig):
    with pytest.raises(ContextOverflowError, match=r"300 tokens.*holds 256") as caught:
        rig(size=256).submit(b"a" * 300)
    assert (caught.value.prompt_tokens, caught.value.context_size) == (300, 256)


@pytest.mark.parametrize(
    "arguments",
    [
        {"prompt": []},
        {"prompt": [10**6]},
        {"prompt": [-1]},
        {"prompt": [1.5]},
        {"prefix": [10**6]},
        {"logit_bias": {10**6: 1.0}},
        {"logit_bias": {1: float("nan")}},
        {"guidance_scale": 2},
        {"negative_prompt": [1]},
        {"temperature": float("nan")},
        {"temperature": "hot"},
        {"max_tokens": 0},
        {"top_p": 2},
        {"stop": [""]},
        {"stop": 3},
    ],
    ids=str,
)
def test_bad_arguments_never_reach_the_context(rig, arguments):
    one = rig()
    with pytest.raises(UsageError):
        one.submit(**arguments)
    assert not one.context.passes


@pytest.mark.parametrize("can_rewind", [True, False])
def test_scores_are_the_models_log_probabilities(rig, can_rewind):
    one, prompt = rig(can_rewind=can_rewind, parallel=3), list(b"the prompt")
    scripts = [list(script) for script in (b"a", b"abc", b"", b"z" * 200, b"b", b"ba")]
    for script, scores in zip(scripts, one.scheduler.score(prompt, scripts), strict=True):
        rows = [one.context.logits(prompt + script[:index]) for index in range(len(script))]
        expected = [row[token] - np.logaddexp.reduce(row) for row, token in zip(rows, script, strict=True)]
        assert scores == pytest.approx(expected, abs=1e-3)
    assert one.context.evaluated <= len(prompt) + sum(map(len, scripts))


def test_scores_under_a_matcher_add_up_to_one(rig):
    one = rig()
    matcher = one.request(grammar=Grammar.from_regex("[xyz]")).matcher
    scores = one.scheduler.score([1], [[letter] for letter in b"xyz"], matcher=matcher)
    assert np.exp(scores).sum() == pytest.approx(1)


def test_the_curve_splits_passes_only_where_that_is_quicker():
    curve = CostCurve()
    for _ in range(3):
        for size, seconds in {1: 12, 2: 28, 3: 37, 4: 40, 8: 41, 16: 60, 128: 320}.items():
            curve.record(size, seconds)
    assert [curve.first_pass(size) for size in (2, 3, 4, 8, 100)] == [1, 1, 4, 8, 100]
    assert (curve.seconds(2), curve.size_within(640)) == (24, 256)


@pytest.mark.parametrize("crowd", [1, 4])
def test_slow_tasks_together_get_a_small_share_of_the_time(rig, monkeypatch, crowd):
    clock, one = SimpleNamespace(now=0.0, slow=0.0), rig()
    monkeypatch.setattr(rota, "time", SimpleNamespace(thread_time=lambda: clock.now, monotonic=lambda: clock.now))

    def slow_step(step):
        clock.now += 0.1
        clock.slow += 0.1 * (not quick_done.is_set())

    def run_pass(entries):
        clock.now += 0.02

    def quick_step(step):
        if step.remaining == 1:
            quick_done.set()

    one.context.before_pass, quick_done = run_pass, threading.Event()
    requests = [one.request(bytes([n]), hook=slow_step, max_tokens=40, drafts=False) for n in range(crowd)]
    jobs = one.scheduler.submit_all([*requests, one.request(hook=quick_step, max_tokens=400, drafts=False)])
    assert [ids(job.result()) for job in jobs[:-1]] == [greedy(one.context.logits, [n], 40) for n in range(crowd)]
    assert 0.1 < clock.slow / (400 * 0.02) < 0.4


@pytest.mark.parametrize("drafts", [True, False])
@pytest.mark.parametrize("method", ["sample_grammar", "forced_tokens", "accept_token", "remaining_length"])
def test_a_limit_met_in_a_step_fails_only_that_request(rig, method, drafts):
    class Limited:
        def __init__(self, matcher):
            self.matcher = matcher

        def __getattr__(self, name):
            if name == method and len(self.matcher.tokens) > 5:
                raise LimitError("too many states")
            return (lambda: Limited(self.matcher.copy())) if name == "copy" else getattr(self.matcher, name)

    one = rig()
    heavy, light = (one.request(grammar=Grammar.from_regex("[xy]{30}"), drafts=drafts) for _ in range(2))
    failing, other = one.scheduler.submit_all([dataclasses.replace(heavy, matcher=Limited(heavy.matcher)), light])
    with pytest.raises(LimitError):
        failing.result()
    assert other.result().text == one.run(grammar=Grammar.from_regex("[xy]{30}")).text
