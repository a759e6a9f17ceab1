"""The service under two real uvicorn workers, on the default store and on a real Valkey."""

import json
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from tests.runtime.valkey import valkey  # noqa: F401

EXAMPLE = Path(__file__).parents[1]


class Service:
    def __init__(self, data, store_url=""):
        self.data = data
        self.environment = os.environ | {"SERVICE_DATA": str(data), "STORE_URL": store_url}
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.client = httpx2.Client(
            base_url=f"http://127.0.0.1:{self.listener.getsockname()[1]}/chats",
            headers={"Connection": "close"},  # So that each request may reach either worker.
            timeout=60,
            trust_env=False,
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.client.close()
        self.listener.close()

    def start(self):
        descriptor, log = self.listener.fileno(), self.data / "log"
        command = [sys.executable, "-m", "uvicorn", "app:app", "--workers=2", f"--fd={descriptor}"]
        command += ["--timeout-worker-healthcheck=60", "--no-access-log"]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=EXAMPLE, env=self.environment, pass_fds=[descriptor], stderr=output
            )
        while (text := log.read_text()).count("Application startup complete") < 2:
            if "Traceback" in text or self.process.poll() is not None:
                self.stop()
                pytest.fail(text)
            time.sleep(0.05)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def post(self, user, path, body):
        return self.client.post(path, json=body, headers={"Authorization": f"Bearer {user}-token"})

    def say(self, user, chat, text):
        return self.post(user, f"/{chat}/messages", {"text": text})

    def ask_for_refund(self, user, chat, order):
        (question,) = self.say(user, chat, f"refund {order}").json()["pending"]
        assert (question["tool"], question["arguments"]) == ("shop__refund", {"order": order})
        return question["id"]

    def answer(self, user, chat, id, yes=True):
        return self.post(user, f"/{chat}/approvals", {id: yes})

    def refunds(self):
        path = self.data / "refunds.jsonl"
        lines = path.read_text().splitlines() if path.exists() else []
        return [json.loads(line)["order"] for line in lines]


@pytest.fixture(params=["folder", pytest.param("valkey", marks=pytest.mark.external)])
def service(request, tmp_path):
    url = request.getfixturevalue("valkey").url if request.param == "valkey" else ""
    with Service(tmp_path, url) as service:
        yield service


def at_once(function, arguments):
    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(function, arguments))


def test_an_approval_survives_a_restart_and_twenty_resumes_run_it_once(service):
    id = service.ask_for_refund("ada", "chat", "A-1")
    service.stop()
    # Twenty copies of the paused chat, so that only hostkit's store can keep the resumes apart.
    (paused,) = (service.data / "chats").glob("*.json")
    service.start()
    copies = [f"copy{number}" for number in range(20)]
    for copy in copies:
        service.say("ada", copy, "hello")
    for path in set(paused.parent.glob("*.json")) - {paused}:
        path.write_bytes(paused.read_bytes())
    assert service.refunds() == []

    replies = at_once(lambda copy: service.answer("ada", copy, id).json()["reply"], copies)

    assert replies.count("Order A-1 is refunded.") == 1
    assert sum("not run again" in reply for reply in replies) == 19
    assert service.refunds() == ["A-1"]


def test_a_chat_and_its_approvals_belong_to_one_user_and_are_answered_once(service):
    assert service.say("nobody", "chat", "my orders").status_code == 401
    assert service.post("ada", "/chat/messages", {"text": 1}).status_code == 400
    assert "bicycle" in service.say("bo", "chat", "my orders").json()["reply"]
    assert "bicycle" not in service.say("ada", "chat", "my orders").json()["reply"]

    id = service.ask_for_refund("ada", "chat", "A-1")
    assert service.answer("bo", "chat", id).status_code == 409
    assert service.say("ada", "chat", "hello").status_code == 409
    assert "declined" in service.answer("ada", "chat", id, yes=False).json()["reply"]
    assert service.refunds() == []

    id = service.ask_for_refund("ada", "chat", "A-2")
    statuses = at_once(lambda _: service.answer("ada", "chat", id).status_code, range(20))
    assert Counter(statuses) == {200: 1, 409: 19}
    assert service.refunds() == ["A-2"]


@pytest.mark.external
def test_nothing_runs_while_the_store_is_down(tmp_path, valkey):  # noqa: F811
    with Service(tmp_path, valkey.url) as service:
        id = service.ask_for_refund("ada", "chat", "A-1")
        valkey.stop()
        answer = service.answer("ada", "chat", id)
        valkey.start()
    assert (answer.status_code, "did not run" in answer.text) == (503, True)
    assert valkey.password not in answer.text
    assert service.refunds() == []
