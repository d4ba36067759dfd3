import random
import re

import numpy as np
import pytest

from structgen import Grammar, Matcher, UsageError, fill_bitmasks
from structgen.integrations.following import Follower

GRAMMAR = Grammar.from_regex("[ab]{6}c")
A, B, C, X = b"abcx"


def expected(vocabulary, answer):
    matcher = Matcher(GRAMMAR, vocabulary)
    for token in answer:
        if token in vocabulary.end_tokens or not matcher.allows(token):
            return sorted(vocabulary.end_tokens)
        matcher.accept_token(token)
    return matcher.allowed_tokens().tolist()


def check(follower, vocabulary, prompt, answers):
    allowed = follower.allowed(np.array([prompt + answer for answer in answers]), len(vocabulary) + 70)
    assert [np.flatnonzero(row).tolist() for row in allowed] == [expected(vocabulary, answer) for answer in answers]


def test_rows_may_change_places_die_and_go_back(tiny_vocabulary):
    chance, follower = random.Random(0), Follower(GRAMMAR, tiny_vocabulary)
    answers = [[]] * 4
    for _ in range(300):
        check(follower, tiny_vocabulary, [X, X], answers)
        length = chance.choice([len(answers[0])] * 3 + [chance.randint(0, len(answers[0]))]) % 6
        tails = [chance.choice([A, B, X, len(tiny_vocabulary) - 1]) for _ in range(3)]
        answers = [[*answers[0][:length], A], *([*chance.choice(answers)[:length], tail] for tail in tails)]


@pytest.mark.parametrize("prompt", [[X], [X, X], [X, X, X], [B, B, A], [X, X, A, B, A, B, A]])
def test_another_prompt_starts_afresh(tiny_vocabulary, prompt):
    follower = Follower(re.compile("[ab]{6}c"), tiny_vocabulary)
    for answer in ([], [A], [A, B]):
        check(follower, tiny_vocabulary, [X, X], [answer])
    for answer in ([], [B]):
        check(follower, tiny_vocabulary, prompt, [answer])


def test_logits_of_another_model_are_refused(tiny_vocabulary):
    with pytest.raises(UsageError, match="100 entries"):
        Follower(GRAMMAR, tiny_vocabulary).allowed(np.array([[X]]), 100)


def test_the_batch_bitmask_has_the_layout_that_servers_apply(tiny_vocabulary):
    size, matcher = len(tiny_vocabulary), Matcher(GRAMMAR, tiny_vocabulary)
    bitmask = np.full((3, tiny_vocabulary.bitmask_words + 2), 7, np.int32)
    fill_bitmasks([matcher, None], bitmask)
    bits = [[t for t in range(size + 64) if int(row[t // 32]) >> t % 32 & 1] for row in bitmask[:2]]
    assert bits == [matcher.allowed_tokens().tolist(), list(range(size + 64))]
    assert set(bitmask[2]) == {7}
