"""The routes, and the middleware around them."""

import time
from functools import partial

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from structgen.server.access import Gate
from structgen.server.bodies import ChatBody, TextBody
from structgen.server.chat import ChatAnswer
from structgen.server.errors import ApiError, api_error
from structgen.server.exchange import Exchange, Queue
from structgen.server.metrics import Meter, registry_for
from structgen.server.parsing import parse_body
from structgen.server.settings import Settings
from structgen.server.text import TextAnswer
from structgen.server.uploads import content_of
from structgen.server.wire import json_response
from structgen.tasks.chat import ChattingModel

_ROUTES = "This server has POST /v1/chat/completions and /v1/completions, and GET /v1/models, /health and /metrics"


def create_app(model: ChattingModel, settings: Settings | None = None) -> FastAPI:
    """An ASGI application on a loaded model, which the caller closes."""
    settings = settings or Settings()
    app = FastAPI(openapi_url=None, exception_handlers={ApiError: _refuse, HTTPException: _refuse})
    queue = Queue(settings.max_queue)
    registry = registry_for(model.scheduler, queue)
    card = {"id": model.name, "object": "model", "created": int(time.time()), "owned_by": "structgen"}
    card["max_model_len"] = model.context_size

    @app.post("/v1/chat/completions")
    @app.post("/chat/completions")
    async def chat(request: Request) -> Response:
        body = parse_body(await content_of(request, settings.max_body_size), ChatBody)
        return Exchange(body, partial(ChatAnswer, body, model, settings), queue)

    @app.post("/v1/completions")
    async def complete(request: Request) -> Response:
        body = parse_body(await content_of(request, settings.max_body_size), TextBody)
        return Exchange(body, partial(TextAnswer, body, model, settings), queue)

    @app.get("/v1/models")
    @app.get("/models")
    async def models() -> Response:
        return json_response({"object": "list", "data": [card]})

    @app.get("/v1/models/{name:path}")
    async def one_model() -> Response:
        return json_response(card)

    @app.api_route("/health", methods=["GET", "HEAD"])
    @app.api_route("/v1/health", methods=["GET", "HEAD"])
    async def health() -> Response:
        return json_response({"status": "ok"})

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    # The last one added is the outermost.
    app.add_middleware(Gate, settings=settings)
    if settings.allow_origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=settings.allow_origins, allow_methods=["GET", "POST"], allow_headers=["*"]
        )
    app.add_middleware(Meter, registry=registry)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = f"{error.detail}: {request.method} {request.scope['path']}. {_ROUTES}"
        error = ApiError(message, error.status_code, headers=error.headers)
    return api_error(error).response()
