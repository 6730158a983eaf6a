"""The calculator through REST, and its page in a browser with a fake microphone."""

import socket
import threading

import pytest
import schemathesis
import uvicorn
from browser import CHROMIUM, look, press, record
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright
from voices import DOZENS, SUM, as_pcm, clip, talk

from spikevox_neuro.apps.audio.decoding import as_wav
from spikevox_neuro.apps.calculator import service as calculating
from spikevox_neuro.apps.therapy.service import Practice
from spikevox_neuro.server.app import create_app

ANA = {"user": "ana/<b>"}


@pytest.fixture
def app(tmp_path):
    with Practice(tmp_path / "home") as practice:
        yield create_app(practice)


@pytest.fixture
def client(app):
    with TestClient(app, "http://localhost/api/calculator") as client:
        yield client


def begin(client, **fields):
    return f"conversations/{client.post('conversations', json=fields).json()['conversation_id']}"


def say(client, path, *texts):
    pcm = as_pcm(talk(*texts, rate=16_000))
    return client.post(f"{path}/sound", files={"audio": pcm}).json()["replies"]


def test_a_profile_from_its_first_lesson_to_its_deletion(client):
    audio = {"audio": clip(SUM).read_bytes()}
    assert client.post("recognize", files=audio).json()["result"] == 5
    assert client.post("learn", data=ANA, files=audio).json()["examples"] == 1
    takes = [("audio", take.read_bytes()) for take in DOZENS]
    client.post("words", data={**ANA, "word": "dozen", "means": "12"}, files=takes)
    assert client.post("calculate", json={**ANA, "text": "dozen + 1"}).json()["result"] == 13
    assert client.delete("words", params={**ANA, "word": "dozen"}).json()["added"] == {}
    assert client.post("undo", json=ANA).json()["examples"] == 0
    client.put("profile", json={**ANA, "learning": False})
    assert client.post("learn", data=ANA, files=audio).status_code == 400
    assert client.get("users").json() == [ANA["user"]]
    assert [client.delete("profile", params=ANA).status_code for _ in range(2)] == [204, 404]


def test_conversations_are_apart_and_can_be_corrected(client):
    hers, guests = begin(client, **ANA), begin(client)
    assert say(client, hers, SUM)[0]["answer"]["result"] == 5
    assert client.post(f"{guests}/command", json={"word": "yes"}).json()["kind"] == "note"
    corrected = client.post(f"{hers}/correction", json={"text": "2 + 4"}).json()
    assert corrected["answer"]["words"] == ["two", "plus", "four", "equals"]
    assert say(client, hers, "answer times four equals")[0]["answer"]["result"] == 24
    assert client.get("profile", params=ANA).json()["examples"] == 1
    client.delete("profile", params=ANA)
    assert [client.delete(path).status_code for path in (hers, guests, guests)] == [404, 204, 404]


def test_the_limits_of_live_sound(client):
    path = begin(client, rate=8000)
    for pcm, cause in [(bytes(3), "even"), (bytes(160_002), "at most 10 seconds")]:
        assert cause in client.post(f"{path}/sound", files={"audio": pcm}).json()["detail"]


@pytest.mark.parametrize(
    ("limit", "value", "statuses"),
    [("MAX_CONVERSATIONS", 2, [404, 204, 204]), ("IDLE_S", 0, [404, 404, 404])],
)
def test_surplus_and_idle_conversations_end(request, monkeypatch, limit, value, statuses):
    monkeypatch.setattr(calculating, limit, value)
    client = request.getfixturevalue("client")  # the service reads its limits when it is made
    paths = [begin(client) for _ in statuses]
    assert [client.delete(path).status_code for path in paths] == statuses


def test_no_request_inside_a_conversation_gives_a_server_error(app, client):
    schema = schemathesis.openapi.from_asgi("/openapi.json", app, headers={"Host": "localhost"})
    operations = [
        found.ok() for found in schema.include(path_regex="conversation_id").get_all_operations()
    ]
    statuses = set()
    for operation in operations:
        key = begin(client, **ANA).partition("/")[2]
        known = {"path_parameters": {"conversation_id": key}}
        modes = [operation.as_strategy(mode, **known) for mode in schemathesis.GenerationMode]

        @settings(max_examples=10)
        @given(st.one_of(modes))
        def check(case):
            statuses.add(case.call(headers={"Host": "localhost"}).status_code)

        check()
    assert {200, 400, 422} <= statuses
    assert max(statuses) < 500


@pytest.fixture
def address(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_page_by_keyboard_and_by_voice(address, tmp_path):
    sound = tmp_path / "microphone.wav"
    sound.write_bytes(as_wav(talk(SUM, "yes", rate=48_000), 48_000))
    flags = [f"--use-fake-{what}-for-media-stream" for what in ("ui", "device")]
    flags.append(f"--use-file-for-fake-audio-capture={sound}%noloop")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"{address}/#calculator")
        page.get_by_label("New speaker").fill("<i>Ana</i>")
        page.keyboard.press("Enter")
        expect(page.locator(".learnt")).to_contain_text("Recordings learnt: 0")
        expect(page.locator("option:checked")).to_have_text("<i>Ana</i>")

        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator(".display")).to_contain_text("2 + 3 = 5")
        expect(page.locator(".learnt")).to_contain_text("Recordings learnt: 1")
        look(page, "calculator")

        page.get_by_label("Or type the words").fill("inverse [1, 2; 3, 4]")
        page.keyboard.press("Enter")
        expect(page.locator(".matrix td")).to_have_text(["−2", "1", "1.5", "−0.5"])
        look(page, "calculator-matrix")

        page.get_by_label("New word").fill("five")
        page.get_by_label("It means").fill("5")
        for take in (1, 2, 3):
            record(page, "Say it once", 2)
            expect(page.get_by_text(f"{take} of 3 takes")).to_be_visible()
        press(page, "Add the word")
        expect(page.get_by_role("alert")).to_contain_text("not one that the calculator has")
        page.get_by_label("New word").fill("handful")
        page.keyboard.press("Enter")
        expect(page.locator(".own-words")).to_contain_text("“handful” means “five”")
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Delete my profile")
        expect(page.locator("option")).to_have_count(1)

        page.get_by_label("Listen whenever").press("Space")
        page.reload()
        expect(page.locator(".display")).to_contain_text("2 + 3 = 5")
        with page.expect_request(lambda request: request.method == "DELETE"):
            press(page, "Record", "link")
        assert not errors
