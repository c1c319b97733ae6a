"""Lets through only the requests of whoever has seen the links that `ui` prints."""

import secrets

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

REFUSAL = "This needs a token. Open one of the links that `lode-tune ui` printed when it last started."


class TokenGuard:
    """Wraps a whole HTTP application. A printed link trades its token for a cookie."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._cookie = f"lode-tune-{port}"  # browsers share cookies among a host's ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if self._is_token(request.query_params.get("token")):
            answer: ASGIApp = self._welcome()
        elif self._has_cookie(request) or self._has_header(request):
            answer = self._app
        else:
            answer = PlainTextResponse(REFUSAL, 403)
        await answer(scope, receive, send)

    def _welcome(self) -> Response:
        """The token leaves the address bar, and the browser keeps the link's #fragment."""
        response = RedirectResponse("/", 303)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
        return response

    def _has_cookie(self, request: Request) -> bool:
        """A browser also sends it on behalf of a page from another port, which then names its origin."""
        host = request.headers.get("host")
        is_own_page = request.headers.get("origin") in (None, f"http://{host}", f"https://{host}")
        return is_own_page and self._is_token(request.cookies.get(self._cookie))

    def _has_header(self, request: Request) -> bool:
        """MLflow's client sends MLFLOW_TRACKING_TOKEN in this way."""
        return self._is_token(request.headers.get("authorization", "").removeprefix("Bearer "))

    def _is_token(self, offered: str | None) -> bool:
        return offered is not None and secrets.compare_digest(offered.encode(), self._token.encode())
