"""GitHub's REST conventions: paging, redirects, rate limits and errors."""

import asyncio
import math
import re
import time
from collections.abc import AsyncGenerator
from typing import Any

import httpx2

from hostkit import ConfigError, ErrorKind, ToolError

HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "hostkit-github",
    "X-GitHub-Api-Version": "2022-11-28",
}
MAX_REDIRECTS = 5
SECONDS_BETWEEN_WRITES = 1  # GitHub asks for this, to stay under its secondary rate limits.
ADVICE = {
    401: "Ask the user to set GITHUB_TOKEN to a valid token.",
    403: "The token may lack the Issues permission for this repository.",
    404: "Check the name and number. A private repository looks the same without access.",
}


class Client:
    def __init__(self, base_url: str, token: str) -> None:
        if not re.match(r"https?://[^/]", base_url):
            raise ConfigError('"base_url" must be a URL such as https://api.github.com.')
        if not re.fullmatch(r"[!-~]*", token):
            raise ConfigError('"token" holds a space or a character outside ASCII. Copy it again.')
        headers = HEADERS | ({"Authorization": f"Bearer {token}"} if token else {})
        self._http = httpx2.AsyncClient(base_url=base_url, headers=headers, timeout=30)
        self._turn = asyncio.Lock()  # GitHub asks for one request at a time.
        self._resume_at = 0.0
        self._written_at = 0.0

    async def aclose(self) -> None:
        await self._http.aclose()

    async def get(self, url: str) -> Any:
        return _json(await self._request("GET", url))

    async def post(self, url: str, body: object) -> Any:
        return _json(await self._request("POST", url, body))

    async def items(self, url: str, query: dict[str, str]) -> AsyncGenerator[Any, None]:
        """Yield a listing's items, fetching each page only when it is reached."""
        page: str | None = str(httpx2.URL(url, params=query | {"per_page": "100"}))
        while page:
            response = await self._request("GET", page)
            for item in _json(response):
                yield item
            page = response.links.get("next", {}).get("url")

    async def _request(self, method: str, url: str, body: object = None) -> httpx2.Response:
        # httpx2 would follow a 301 with a GET, and "create an issue" would list them instead.
        for _ in range(MAX_REDIRECTS + 1):
            async with self._turn:
                response = await self._send(self._http.build_request(method, url, json=body))
            if response.is_success:
                return response
            if response.next_request is None:
                raise _failure(response)
            url = str(response.next_request.url)
        raise ToolError(f"GitHub redirected the request more than {MAX_REDIRECTS} times.")

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        base = self._http.base_url
        if (request.url.scheme, request.url.netloc) != (base.scheme, base.netloc):
            raise ToolError(f"GitHub pointed to {request.url}. The token is sent only to {base}.")
        if time.time() < self._resume_at:  # GitHub may ban a client that keeps asking.
            raise _rate_limited(self._resume_at)
        writes = request.method != "GET"
        if writes and 0 <= (since := time.time() - self._written_at) < SECONDS_BETWEEN_WRITES:
            await asyncio.sleep(SECONDS_BETWEEN_WRITES - since)
        try:
            response = await self._http.send(request)
        except httpx2.TransportError as error:
            advice = _what_next(request)
            message = f"No answer from {base}: {str(error) or type(error).__name__}. {advice}"
            raise ToolError(message, ErrorKind.UNAVAILABLE) from error
        if writes and response.is_success:
            self._written_at = time.time()
        if resume_at := _rate_limit_end(response):
            self._resume_at = resume_at
            raise _rate_limited(resume_at)
        return response


def _json(response: httpx2.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        advice = 'Ask the user to check "base_url". On an Enterprise Server it ends in /api/v3.'
        raise ToolError(f"The answer from {response.url} is not JSON. {advice}") from None


def _what_next(request: httpx2.Request) -> str:
    return "Try again later." if request.method == "GET" else "Check if it took effect."


def _rate_limit_end(response: httpx2.Response) -> float | None:
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return time.time() + int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        return int(headers["x-ratelimit-reset"])
    if response.status_code == 429 or "rate limit" in response.text:
        return time.time() + 60
    return None


def _rate_limited(resume_at: float) -> ToolError:
    seconds = max(1, math.ceil(resume_at - time.time()))
    message = f"GitHub's rate limit is used up. Try again in {seconds} s."
    return ToolError(message, ErrorKind.UNAVAILABLE)


def _failure(response: httpx2.Response) -> ToolError:
    try:
        problem = response.json()
    except ValueError:
        problem = None
    if not isinstance(problem, dict):  # A gateway's error page may be anything.
        problem = {}
    details = problem.get("errors") or []
    lines = [
        f"GitHub answered {response.status_code}: {problem.get('message', response.reason_phrase)}",
        *map(str, details if isinstance(details, list) else [details]),
    ]
    if response.is_server_error:
        return ToolError("\n".join([*lines, _what_next(response.request)]), ErrorKind.UNAVAILABLE)
    return ToolError("\n".join([*lines, ADVICE.get(response.status_code, "")]).strip())
