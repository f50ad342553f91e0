"""The teaching page's server hands views out and commands in, and decides nothing."""

import secrets
from pathlib import Path

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from maple_gym.workflows.teaching.channel import Channel, Command

LARGEST_BYTES = 16_384  # of a command: its longest text, with every character escaped
LONGEST_WAIT = 20  # seconds, for a new view
# `mimetypes` reads Windows's registry, where scripts are often text/plain, and then do not load.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(channel: Channel, preference: Path, token: str) -> Starlette:
    """Serve every address under the token, since a cookie would reach this host's other ports."""
    folder = Path(__file__).with_name("page")
    files = {file.name: file for file in folder.iterdir() if file.suffix in MEDIA_TYPES}

    def view(request: Request) -> Response:
        after = request.query_params.get("after", "")
        version = int(after) if after.isdecimal() and len(after) < 10 else -1
        return JSONResponse(channel.view_after(version, LONGEST_WAIT))

    async def command(request: Request) -> Response:
        try:
            taken = channel.send(Command.model_validate_json(await request.body()))
        except ValidationError as error:
            return PlainTextResponse(f"{error.errors()[0]['msg']}.", 422)
        return Response(status_code=204) if taken else PlainTextResponse("It has moved on.", 409)

    async def picture(request: Request) -> Response:
        if (jpeg := channel.picture(request.path_params["name"])) is None:
            return PlainTextResponse("There is no such picture.", 404)
        return Response(jpeg, 200, {"Cache-Control": "private, max-age=3600"}, "image/jpeg")

    def page(request: Request) -> Response:
        if (file := files.get(request.path_params.get("name", "index.html"))) is None:
            return PlainTextResponse("There is no such file.", 404)
        return Response(file.read_bytes(), media_type=MEDIA_TYPES[file.suffix])

    def download(request: Request) -> Response:
        if not preference.exists():
            return PlainTextResponse("Nothing has been taught yet.", 404)
        return Response(preference.read_bytes(), media_type="application/json")

    async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
        own, given = f"http://{request.headers['host']}", f"{request.scope['path']}/".split("/")[1]
        if request.headers.get("origin", own) != own:
            return PlainTextResponse("Other sites may not use this page.", 403)
        if not secrets.compare_digest(given.encode(), token.encode()):
            return PlainTextResponse("Open the whole address that maple-gym printed.", 403)
        response = await call_next(request)
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers.update(HEADERS)
        return response

    routes = [
        Route("/view", view),
        Route("/command", command, methods=["POST"], max_body_size=LARGEST_BYTES),
        Route("/pictures/{name}", picture),
        Route("/preference.json", download),
        Route("/", page),
        Route("/{name}", page),
    ]
    guards = [
        Middleware(TrustedHostMiddleware, ["127.0.0.1", "localhost"], www_redirect=False),
        Middleware(BaseHTTPMiddleware, guard),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)], middleware=guards)
