"""A stand-in for GitHub's issue endpoints, on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest


class MockGitHub(HTTPServer):
    """Serves the repository example/project, under a path as GitHub Enterprise Server does."""

    token = "token-for-the-mock-0123456789"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v3"
        self.issues = []
        self.comments = {}
        self.requests = []
        self.scripted = []  # (status, headers, body), served before any real answer

    def __enter__(self):
        self.thread = threading.Thread(target=self.serve_forever, args=[0.01])
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.thread.join()
        self.server_close()

    def add_issue(self, title, labels=(), **fields):
        number = len(self.issues) + 1
        issue = post(None) | {
            "number": number,
            "title": title,
            "state": "open",
            "labels": [{"name": name} for name in labels],
            "html_url": f"https://example.com/example/project/issues/{number}",
            "comments_url": f"{self.url}/repos/example/project/issues/{number}/comments",
        }
        self.issues.append(issue | fields)
        self.comments[number] = []
        return self.issues[-1]

    def add_comment(self, number, body):
        self.comments[number].append(post(body))

    def answer(self, request, body):
        if request.headers.get("Authorization") not in (None, f"Bearer {self.token}"):
            return 401, {}, {"message": "Bad credentials"}
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        route = re.fullmatch(
            r"/api/v3/repos/example/project/issues(?:/(\d+)(/comments)?)?", url.path
        )
        if not route or (route[1] and int(route[1]) not in self.comments):
            return 404, {}, {"message": "Not Found"}
        if request.command == "POST":
            return 201, {}, self.add_issue(**json.loads(body))
        if route[2]:
            return self.page(self.comments[int(route[1])], url.path, query)
        if route[1]:
            return 200, {}, self.issues[int(route[1]) - 1]
        return self.page([i for i in reversed(self.issues) if matches(i, query)], url.path, query)

    def page(self, items, path, query):
        start = int(query.get("after", 0))
        end = start + min(int(query.get("per_page", 30)), 100)
        following = f"{self.url.removesuffix('/api/v3')}{path}?{urlencode(query | {'after': end})}"
        headers = {"Link": f'<{following}>; rel="next"'} if end < len(items) else {}
        return 200, headers, items[start:end]


def post(body):
    return {"user": {"login": "tester"}, "created_at": "2026-01-05T09:00:00Z", "body": body}


def matches(issue, query):
    wanted = set(query["labels"].split(",")) if "labels" in query else set()
    labels = {label["name"] for label in issue["labels"]}
    return query.get("state", "open") in ("all", issue["state"]) and wanted <= labels


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mock = self.server
        mock.requests.append(self)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = mock.scripted.pop(0) if mock.scripted else mock.answer(self, sent)
        if status is None:  # Hang up.
            return
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_GET


@pytest.fixture
def github():
    with MockGitHub() as mock:
        yield mock


@pytest.fixture
def elsewhere():
    with MockGitHub() as mock:
        yield mock
