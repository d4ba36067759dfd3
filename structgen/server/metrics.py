"""Prometheus metrics: the requests as they pass, and the scheduler's own counts when asked."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from structgen.runtime import Scheduler
from structgen.server.exchange import Queue

_CLIENT_LEFT = 499
_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600)
_GAUGES = {
    "running": "Answers that hold a sequence.",
    "waiting": "Answers that wait for a sequence.",
    "cells_used": "Tokens in the context, cached prefixes included.",
}
_COUNTERS = {
    "passes": "Forward passes.",
    "pass_seconds": "Time inside forward passes.",
    "busy_seconds": "Time with work to do.",
    "prompt_tokens": "Tokens in the prompts of finished answers.",
    "cached_tokens": "Prompt tokens that were not evaluated again.",
    "generated_tokens": "Tokens in finished answers.",
    "forced_tokens": "Answer tokens that the grammar decided.",
    "drafted_tokens": "Guesses put to the model.",
    "accepted_drafts": "Guesses that the model agreed with.",
    "preemptions": "Answers sent back to wait for room in the context.",
}


class Load(Collector):
    def __init__(self, scheduler: Scheduler, queue: Queue) -> None:
        self._scheduler, self._queue = scheduler, queue

    def collect(self) -> Iterator[Metric]:
        stats = self._scheduler.stats
        yield GaugeMetricFamily("structgen_queue_length", "Answers that count against the limit.", self._queue.length)
        for name, meaning in _GAUGES.items():
            yield GaugeMetricFamily(f"structgen_{name}", meaning, getattr(stats, name))
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"structgen_{name}", meaning, getattr(stats, name))


def registry_for(scheduler: Scheduler, queue: Queue) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(Load(scheduler, queue))
    ProcessCollector(registry=registry)
    return registry


class Meter:
    """Middleware that counts and times each request."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._requests = Counter("structgen_requests", "Requests.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "structgen_request_seconds", "Time to the last byte.", ["route"], registry=registry, buckets=_SECONDS
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status, finished = time.perf_counter(), 0, False

        async def watched(message: Message) -> None:
            nonlocal status, finished
            status = message.get("status", status)
            finished = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        try:
            return await self._app(scope, receive, watched)
        except Exception:
            status, finished = 500, True
            raise
        finally:
            # The route's pattern, since a path is the client's to choose, and each label takes memory.
            route = getattr(scope.get("route"), "path", "other")
            self._requests.labels(route, status if finished else _CLIENT_LEFT).inc()
            self._seconds.labels(route).observe(time.perf_counter() - began)
