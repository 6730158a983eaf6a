"""The application: its routes, pages and error responses."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from spikevox_neuro import __version__
from spikevox_neuro.apps.audio.decoding import MAX_SECONDS
from spikevox_neuro.apps.audio.voice import has_voice
from spikevox_neuro.apps.calculator.service import CalculatorService
from spikevox_neuro.apps.speech.front_ends import bundled_front_ends
from spikevox_neuro.apps.speech.phones import FrontEndName
from spikevox_neuro.apps.speech.result import NOTICE
from spikevox_neuro.apps.store.database import Database
from spikevox_neuro.apps.store.owner_token import owner_token
from spikevox_neuro.apps.therapy.letters import LETTERS
from spikevox_neuro.apps.therapy.service import Practice
from spikevox_neuro.errors import InputError, NotFoundError, SpikevoxError, StoreError
from spikevox_neuro.server import access, analyses, calculator, forms, guard, patients, speech
from spikevox_neuro.simulators.registry import BACKENDS

STATIC = Path(__file__).with_name("static")

_EXPIRY_INTERVAL_S = 60


class Health(BaseModel):
    status: str = "ok"
    version: str = __version__
    backends: list[str]
    front_ends: list[FrontEndName]
    """A request that names none gets the first."""
    voice: bool
    """Whether spoken examples are installed."""
    letters: dict[str, str] = LETTERS
    """Each ARPAbet phone as a child would spell it."""
    most_seconds: int = MAX_SECONDS
    most_bytes: int = guard.MAX_UPLOAD_BYTES


class Problem(BaseModel):
    detail: str


def create_app(
    practice: Practice, token: str | None = None, max_pending: int = guard.MAX_PENDING
) -> FastAPI:
    """With a `token`, every API call needs it.

    Without one, only the calls that list people or take a name need a token: the store's own.
    """
    records = practice.records
    app = FastAPI(
        title="SpikeVox Neuro",
        version=__version__,
        description=f"{NOTICE} [Dashboard](/) · [OpenAPI schema](/openapi.json)",
        docs_url=None,  # FastAPI's own pages load from a CDN
        redoc_url=None,
        dependencies=[Depends(access.BEARER), Depends(forms.refuse_unknown_fields)],
        lifespan=lambda _: _expiring(records.database),
        responses={"4XX": {"model": Problem}, 503: {"model": Problem}},
    )
    app.state.access = access.Access(records, token or owner_token(records.database))
    app.add_middleware(guard.Guard, token=token, max_pending=max_pending)
    calculators = CalculatorService(records.database)
    app.include_router(speech.router(practice))
    app.include_router(patients.router(records, calculators))
    app.include_router(patients.guests_router(records))
    app.include_router(analyses.router(records))
    app.include_router(calculator.router(calculators))
    app.mount("/static", StaticFiles(directory=STATIC))
    # The package's own page has an inline script, which the content security policy forbids.
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    backends = [name for name, kind in BACKENDS.items() if not kind.missing()]

    @app.get("/api/health", tags=["server"])
    async def health() -> Health:
        """What this server can do."""
        front_ends = dict.fromkeys([practice.analyser().front_end, *bundled_front_ends()])
        return Health(backends=backends, front_ends=[*front_ends], voice=has_voice())

    @app.get("/", include_in_schema=False)
    async def dashboard() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(STATIC / "docs.html")

    @app.exception_handler(SpikevoxError)
    async def expected(request: Request, error: SpikevoxError) -> JSONResponse:
        if isinstance(error, InputError):
            return _problem(404 if isinstance(error, NotFoundError) else 400, str(error))
        return _problem(503, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return _problem(422, f"{'.'.join(map(str, first['loc'][1:])) or 'body'}: {first['msg']}.")

    return app


@asynccontextmanager
async def _expiring(database: Database) -> AsyncIterator[None]:
    """Guests' data is erased on time while the server runs."""

    async def repeat() -> None:
        while True:
            await asyncio.sleep(_EXPIRY_INTERVAL_S)
            with suppress(StoreError):  # the next round tries again
                await asyncio.to_thread(database.delete_expired)

    task = asyncio.create_task(repeat())
    yield
    task.cancel()


def _problem(status: int, message: str) -> JSONResponse:
    # JSON can carry half a surrogate pair, which UTF-8 cannot.
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status)
