"""Writing one answer: mask, sample, accept, then add whatever the grammar or the limit decides."""

import dataclasses
import math
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from structgen.backends.context import Logits
from structgen.engine import TokenTable
from structgen.errors import DeadEndError, ModelError, TokenError, UsageError
from structgen.runtime.drafts import Drafter, DraftRecord
from structgen.runtime.errors import ContextOverflowError
from structgen.runtime.folding import fold_forbidden, join_opening
from structgen.runtime.forcing import with_forced
from structgen.runtime.records import Completion, FinishReason, Origin, Token, Usage
from structgen.runtime.request import Request, Step
from structgen.runtime.sampling import Sampler, guide, likeliest, log_total
from structgen.runtime.steering import RunWatch, can_finish, way_out
from structgen.runtime.task import Guess, Task, checked_prompt, checked_tokens
from structgen.runtime.text import TextStream


class Writer(Task):
    """Made on the caller's thread, so that a request that cannot be met is refused at once."""

    def __init__(self, request: Request, vocabulary: TokenTable, context_size: int, record: DraftRecord) -> None:
        options, matcher = request.options, request.matcher
        prompts = [checked_prompt("the prompt", request.prompt, len(vocabulary))]
        if options.guidance_scale != 1:
            if request.negative_prompt is None:
                raise UsageError("guidance_scale needs a negative_prompt")
            prompts.append(checked_prompt("the negative prompt", request.negative_prompt, len(vocabulary)))
        elif request.negative_prompt is not None:
            raise UsageError("a negative_prompt has no effect unless guidance_scale is set, such as to 1.5")
        checked_tokens("logit_bias", list(options.logit_bias or ()), len(vocabulary))
        room = (context_size - sum(map(len, prompts))) // len(prompts)
        super().__init__(prompts, min(room, options.max_tokens or room), options)

        self.state = request.state
        self._vocabulary, self._matcher, self._hook, self._record = vocabulary, matcher, request.hook, record
        self._give_up = request.give_up
        self._sampler = Sampler(options)
        self._text = TextStream(options.stop_texts, self._may_stop_at)
        self._watch = RunWatch(prompts[0], vocabulary.pieces) if matcher is not None and options.curb_runs else None
        self._drafter = Drafter(request, vocabulary, record) if options.drafts and len(prompts) == 1 else None
        self._written: list[Token] = []
        self._steered_at: int | None = None
        self._curbed = False
        self._accepted_before = 0 if matcher is None else len(matcher.tokens)
        self._begin(checked_tokens("the answer's prefix", request.prefix, len(vocabulary)), context_size, room)

    def _begin(self, prefix: list[int], context_size: int, room: int) -> None:
        matcher = self._matcher
        least = len(prefix)
        if matcher is not None:
            self._accept(prefix)
            if self.options.steer and not can_finish(matcher, self.budget - least):
                least += len(matcher.completion())
        if max(least, 1) > room:
            raise ContextOverflowError(sum(map(len, self.prompts)), context_size, max(least, 1))
        if least > self.budget:
            raise UsageError(f"max_tokens={self.budget} is too small: the shortest valid output has {least} tokens")
        for token in prefix:
            self._append(self._unasked(token, Origin.FORCED))
        self._go_on()

    def guesses(self, room: int) -> list[Guess]:
        if self._drafter is None:
            return []
        room = min(room, self.budget - len(self.answer) - 1)
        return self._drafter.guesses(bytes(self._text.data), self.answer, room)

    def step(self, rows: Sequence[Logits], drafted: int | None) -> None:
        raw = guide(rows[0], rows[1], self.options.guidance_scale) if len(rows) > 1 else rows[0]
        favourite = int(raw.argmax())
        if not math.isfinite(raw[favourite]):
            raise ModelError("the model's logits are not numbers: its file or its RoPE settings may be wrong")
        logits = self._masked(raw)
        overruled = self._matcher is not None and not self._matcher.allows(favourite)
        choice = self._choose(logits)
        if not isinstance(choice, int):
            self._dictate(choice)
        elif choice in self._vocabulary.end_tokens:
            self._dictate([choice])
        else:
            first, *forced = self._with_forced(choice)
            raw_total = log_total(raw)
            total = raw_total if logits is raw else log_total(logits)
            chosen = Token(
                first,
                self._vocabulary.pieces[first],
                Origin.DRAFTED if first == drafted else Origin.SAMPLED,
                logprob=min(float(logits[choice]) - total, 0.0),
                raw_logprob=min(float(raw[choice]) - raw_total, 0.0),
                favourite=favourite if overruled else None,
                alternatives=_alternatives(logits, total, self.options.logprobs),
            )
            if self._drafter is not None:
                self._drafter.learn(len(self.answer), (choice, first))
            self._add([chosen, *(self._unasked(token, Origin.FORCED) for token in forced)])
        self._go_on()
        if not self.finished and self._give_up is not None and self._give_up(self._written):
            self._cut()

    def _masked(self, raw: Logits) -> Logits:
        if (matcher := self._matcher) is None:
            return raw
        matcher.sample_grammar(logits := raw.copy())
        if self.options.fold_forbidden:
            fold_forbidden(logits, raw, matcher, self._vocabulary, self.answer)
        if self.options.fold_forbidden and self._hook is None:  # A hook may want the bare bracket.
            join_opening(logits, raw, matcher, self._vocabulary)
        return logits

    def _with_forced(self, token: int) -> list[int]:
        if self._matcher is None or not self.options.force_tokens:
            return [token]
        return with_forced(token, self._matcher, self._vocabulary, self.answer)

    def _choose(self, logits: Logits) -> int | list[int]:
        """A token that the model chose, or those that the hook forces."""
        if logits.max() == -np.inf:
            raise DeadEndError(f"no token of this model can continue {bytes(self._text.data[-40:])!r}")
        if self._hook is None:
            return self._sampler.pick(logits, self.answer)
        edited = logits.copy()
        reply = self._hook(Step(edited, self.answer, self._written, bytes(self._text.data), self._matcher, self._left))
        if isinstance(reply, Sequence) and reply:
            return checked_tokens("the hook's answer", reply, len(logits))
        if isinstance(reply, Integral):
            [choice] = checked_tokens("the hook's answer", [int(reply)], len(logits))
        elif math.isfinite(edited.max()):
            choice = self._sampler.pick(edited, self.answer)
        else:
            raise DeadEndError("the hook left no token to choose")
        if logits[choice] == -np.inf:
            raise TokenError(f"the hook chose token {choice}, which the grammar forbids")
        return choice

    def _dictate(self, tokens: list[int]) -> None:
        for token in tokens:
            if not self.finished and token in self._vocabulary.end_tokens:
                self._accept([token])
                self.finished = True
            if not self.finished:
                self._add([self._unasked(token, Origin.FORCED)])

    def _go_on(self) -> None:
        """Add what needs no choice, then see whether the answer is over."""
        matcher = self._matcher
        while matcher is not None and not self.finished:
            if self.options.force_tokens and (forced := matcher.forced_tokens()):
                self._add([self._unasked(token, Origin.FORCED) for token in forced])
            self.finished |= matcher.is_finished
            if self.finished or self._watch is None:
                break
            if (distance := self._watch.endless_from(matcher.remaining_length())) is None:
                break
            self._mark_steered()
            self._curbed, self.finished = True, matcher.is_complete
            self._add([self._unasked(token, Origin.STEERED) for token in way_out(matcher, distance)])
        if not self.finished and self._left == 0:
            self._cut()

    def _add(self, tokens: list[Token]) -> None:
        """Add tokens if a valid ending still fits after them. Otherwise end the answer in their place."""
        matcher = self._matcher
        fitting = tokens if matcher is not None and self.options.steer else tokens[: self._left]
        self._accept([token.id for token in fitting])
        if matcher is not None and self.options.steer and not can_finish(matcher, self._left - len(tokens)):
            matcher.rollback(len(tokens))
            self._cut()
            return
        for token in fitting:
            self._append(token)
        if len(fitting) < len(tokens) and not self.finished:
            self._cut()

    def _cut(self) -> None:
        self._mark_steered()
        if self._matcher is not None and self.options.steer:
            # An ending far longer than the grammar's own estimate may not fit. The text is then left as it is.
            ending = self._matcher.completion()
            ending = ending if len(ending) <= self._left else []
            self._accept(ending)
            for token in ending:
                self._append(self._unasked(token, Origin.STEERED))
        self.finished = True

    def _mark_steered(self) -> None:
        if self._steered_at is None:
            self._steered_at = len(self._text.data)

    def _accept(self, tokens: Sequence[int]) -> None:
        if self._matcher is not None:
            for token in tokens:
                self._matcher.accept_token(token)

    def _append(self, token: Token) -> None:
        if self._text.stop_text is not None:
            return
        self.answer.append(token.id)
        self._written.append(token)
        self._text.add(token)
        if self._watch is not None:
            self._watch.add(token.id)
        self.finished |= self._text.stop_text is not None

    def _unasked(self, token: int, origin: Origin) -> Token:
        return Token(token, self._vocabulary.pieces[token], origin)

    @property
    def _left(self) -> int:
        return self.budget - len(self.answer)

    def _may_stop_at(self, offset: int) -> bool:
        """Under a grammar, a stop text ends the answer only where what comes before it is valid."""
        if self._matcher is None:
            return True
        kept, end = len(self.answer), len(self._text.data)
        while end > offset:
            kept -= 1
            end -= len(self._vocabulary.pieces[self.answer[kept]])
        probe = self._matcher.copy()
        probe.rollback(len(probe.tokens) - self._accepted_before - kept)
        try:
            for token in self._vocabulary.spell(bytes(self._text.data[end:offset]), self.answer[:kept]):
                probe.accept_token(token)
        except TokenError:
            return False
        return probe.is_complete

    def publish(self) -> None:
        if chunk := self._text.release(final=self.finished):
            self.job.publish(chunk)

    def completion(self, usage: Usage) -> Completion:
        text, steered_at = self._text, self._steered_at
        if self._drafter is not None:
            self._record.remember(bytes(text.data))
        origins = [token.origin for token in self._written]
        usage = dataclasses.replace(
            usage,
            completion_tokens=len(self.answer),
            forced_tokens=origins.count(Origin.FORCED),
            drafted_tokens=origins.count(Origin.DRAFTED),
        )
        reason: FinishReason = "stop" if steered_at is None else "length"
        steered_from = None if steered_at is None else len(text.data[:steered_at].decode(errors="ignore"))
        return Completion(
            "".join(text.text_parts), tuple(text.tokens), reason, usage, text.stop_text, steered_from, self._curbed
        )


def _alternatives(logits: Logits, total: float, count: int | None) -> tuple[tuple[int, float], ...]:
    best = likeliest(logits, count) if count else ()
    return tuple((int(token), float(logits[token]) - total) for token in best if logits[token] > -np.inf)
