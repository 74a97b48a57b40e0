"""Who may use `harness ui`: whoever has opened one of the links that it printed."""

import secrets
from typing import Any

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, Response

# Takes the token out of the address bar, and keeps MLflow from opening its assistant's panel over the view.
WELCOME = """<!doctype html><title>MLflow</title><script>
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
location.replace("/" + location.hash);
</script>"""
REFUSED = "This needs a token. Open one of the links that `harness ui` printed."


class Guard:
    """An ASGI application in front of MLflow's. An empty `token` lets everyone in."""

    def __init__(self, app: Any, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._cookie = f"harness-ui-{port}"  # a host's ports share their cookies

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        answer = None if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await (answer or self._app)(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """None leaves the request to MLflow."""
        path = request.scope["path"]
        if self._token and not self._is_allowed(request):
            return PlainTextResponse(REFUSED, 403)
        if "/mlflow/assistant" in path:  # it can run commands here, and send what it reads to a provider
            return PlainTextResponse("The assistant is off in `harness ui`.", 404)
        if path == "/" and self._is_token(request.query_params.get("token")):
            welcome = HTMLResponse(WELCOME, headers={"Cache-Control": "no-store"})
            welcome.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
            return welcome
        return None

    def _is_allowed(self, request: HTTPConnection) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(bearer) or self._is_token(request.query_params.get("token")):
            return True
        # A browser sends the cookie for a page on another port too, which may be another user's.
        own = f"http://{request.headers.get('host')}"
        return request.headers.get("origin", own) == own and self._is_token(request.cookies.get(self._cookie))

    def _is_token(self, given: str | None) -> bool:
        return bool(given) and secrets.compare_digest((given or "").encode(), self._token.encode())
