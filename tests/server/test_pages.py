"""What the pages keep apart, remember and show. One Chromium, and one analysis replayed."""

import re

import pytest
from browser import CHROMIUM, add_person, chromium, expect_person, look, press, record, served
from playwright.sync_api import expect
from recorded import SILENCE, recorded_analysis, replaying
from speaking import MARKUP, SENTENCE, WRONG, self_signed

from spikevox_neuro import api
from spikevox_neuro.apps.speech.result import UNPROMPTED, Note, Overall
from spikevox_neuro.apps.store import pins, voice_profiles

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

NOTHING = "Nothing is here yet"
RUN = {"backend": "sim", "raster": ["9" * 96], "cost": {"energy_pj": 1}, "request_energy_pj": 2}
COMPARISON = {"backends": [RUN], "front_ends": [{"front_end": "wav2vec"}], "phones": ["a"]}


@pytest.fixture(scope="module")
def replayed(tmp_path_factory, practice):
    return replaying(tmp_path_factory.mktemp("pages"), practice)


@pytest.fixture(scope="module")
def address(replayed):
    with served(api.create_app(replayed)) as found:
        yield found


@pytest.fixture(scope="module")
def shared_tab():
    """Opening a window costs more than most tests do."""
    with chromium() as browser:
        context = browser.new_context(ignore_https_errors=True)
        context.set_default_timeout(60_000)
        context.on("dialog", lambda dialog: dialog.accept())
        yield context.new_page()


@pytest.fixture
def records(replayed):
    """An empty store."""
    with replayed.records.database.writing() as sql:
        for table in ("patients", "analyses", "voice_profiles"):
            sql.execute(f"DELETE FROM {table}")
    return replayed.records


@pytest.fixture
def replay(replayed):
    yield replayed.analyser()
    replayed.analyser().result = recorded_analysis()


@pytest.fixture
def tab(shared_tab, records):
    """It is not reloaded between tests, since all of its state belongs to erased people."""
    errors, context = [], shared_tab.context

    def note(event):
        errors.append(event.error)

    context.on("weberror", note)
    yield shared_tab
    context.remove_listener("weberror", note)
    shared_tab.unroute_all()
    assert errors == []


@pytest.fixture
def ana(records):
    return records.add_patient(api.NewPatient(name="Ana")).patient_id


@pytest.fixture
def page(tab, address, ana):
    """The Record page, with Ana chosen."""
    tab.goto(address)
    tab.get_by_label("Person", exact=True).select_option(ana)
    expect_person(tab, "Ana")
    return tab


def choose(page, name):
    page.get_by_label("Person", exact=True).select_option(label=name)
    expect_person(page, "Guest" if name == "A guest" else name)


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.locator("h1:has(.whose)")).to_contain_text(name)


def send(page, text):
    page.get_by_label("The text").fill(text)
    page.get_by_label("Or choose a file").set_input_files(WRONG)
    press(page, "Score it")


def read(page, text):
    send(page, text)
    expect(page.locator(".caption")).to_contain_text(text[:40])


def prompts(records, patient):
    return [entry.prompt for entry in records.history(patient)]


def test_without_the_token_there_is_only_a_guest(tab, address, ana):
    address = address.replace("127.0.0.1", "localhost")  # an origin with no token stored
    page, (plain, _, token) = tab, address.partition("#token=")
    page.goto(plain)
    expect_person(page, "Guest")
    expect(page.locator("#person option")).to_have_text(["A guest"])
    look(page, "token")
    read(page, "As a guest.")
    go(page, "Record")
    page.get_by_label("Token").fill("wrong")
    press(page, "Open")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.goto(address)
    expect(page.locator("#person option")).to_have_text(["A guest", "Ana"])
    assert token not in page.url


def test_a_pin_is_asked_for_whenever_its_person_is_chosen(page, replayed, ana):
    replayed.analyze(SILENCE, "Her secret.", patient_id=ana)
    page.get_by_label("A new PIN").fill("2468")
    press(page, "Set the PIN")
    expect(page.get_by_role("button", name="Lock")).to_be_visible()
    go(page, "Feedback")
    with page.expect_response(lambda r: r.url.endswith("/session") and r.status == 204):
        choose(page, "A guest")
    choose(page, "Ana")
    expect(page.locator("main")).not_to_contain_text(re.compile("secret|Export|Erase"))
    page.get_by_label("PIN").fill("1111")
    press(page, "Open")
    expect(page.get_by_role("alert")).to_have_text("That is not the PIN.")
    look(page, "pin")
    page.get_by_label("PIN").fill("2468")
    press(page, "Open")
    expect(page.locator(".caption")).to_contain_text("Her secret.")
    page.reload()
    expect(page.locator(".caption")).to_contain_text("Her secret.")
    pins.set_pin(replayed.records.database, ana, "9999")
    page.reload()
    expect(page.get_by_text("Ana has a PIN")).to_be_visible()


def test_a_result_that_arrives_late_stays_with_its_person(page, replay, records, ana):
    with page.expect_response("**/speech-analyze"), replay.held():
        send(page, "Ana's words.")
        add_person(page, "Ben")
    for name in ("Analysis", "Therapy", "Feedback", "Backends"):
        go(page, name)
        expect(page.get_by_text(NOTHING)).to_be_visible()
    go(page, "Record")
    read(page, "Ben's words.")
    go(page, "Therapy")
    record(page, "Say it", 1)
    expect(page.locator(".verdict")).to_be_visible()
    ben = records.patients()[1].patient_id
    assert (prompts(records, ana), len(prompts(records, ben))) == (["Ana's words."], 2)
    page.goto(f"{page.url.partition('#')[0]}#analysis/{records.history(ana)[0].analysis_id}")
    expect(page.locator(".caption")).to_contain_text("Ben's words.")
    choose(page, "Ana")
    expect(page.locator(".caption")).to_contain_text("Ana's words.")


def test_settings_belong_to_one_person_and_are_saved(page, records, ana):
    def settings():
        keep, accent = page.get_by_label("Keep my recordings"), page.get_by_label("Accent")
        return keep.is_checked(), accent.input_value()

    with page.expect_response(lambda r: r.request.post_data == '{"accent":"non-rhotic"}'):
        page.get_by_label("Keep my recordings").check()
        page.get_by_label("Accent").select_option("non-rhotic")
    read(page, "Her own text.")
    go(page, "Therapy")
    page.get_by_label("Sounds").select_option("l")
    go(page, "Record")
    page.get_by_label("New person").fill("Ben")
    page.get_by_role("button", name="Add").evaluate("add => { add.click(); add.click(); }")
    expect_person(page, "Ben")
    assert settings() == (False, "rhotic")
    expect(page.get_by_label("The text")).to_have_value(re.compile("^Ruth saw"))
    read(page, "His own text.")
    go(page, "Therapy")
    expect(page.get_by_label("Sounds")).to_have_value("")
    stored = [
        records.analysis(records.history(p.patient_id)[0].analysis_id) for p in records.patients()
    ]
    assert [(a.audio_kept, a.accent) for a in stored] == [(True, "non-rhotic"), (False, "rhotic")]
    go(page, "Record")
    page.reload()
    choose(page, "Ana")
    assert settings() == (True, "non-rhotic")
    page.route("**/patients/*", lambda route: route.abort())
    page.get_by_label("Keep my recordings").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_label("Keep my recordings")).to_be_checked()


def test_a_guest_lists_and_erases_only_their_own_recordings(page, replayed, records):
    replayed.analyze(SILENCE, "Another guest.", guests_expire=True)
    choose(page, "A guest")
    read(page, "This guest.")
    go(page, "Feedback")
    expect(page.locator("tbody tr td:first-child")).to_have_text(["This guest."])
    press(page, "Erase this person")
    expect(page.get_by_text(NOTHING)).to_be_visible()
    assert [entry.prompt for entry in records.guests()] == ["Another guest."]
    press(page, "Erase them all")
    expect(page.get_by_text("All guests")).to_be_hidden()
    assert records.guests() == []


def test_an_erased_person_is_gone_from_every_tab(page, address, records, ana):
    api.Calculator("Ana", records.database).set_learning(True)
    page.get_by_label("Backend").select_option("cpu")
    other = page.context.new_page()
    other.goto(address)
    expect_person(other, "Ana")
    go(other, "Analysis")
    read(page, "Her words.")
    expect(other.locator(".caption")).to_contain_text("Her words.")
    go(page, "Feedback")
    press(page, "Erase this person")
    for tab in (page, other):
        expect_person(tab, "Guest")
        expect(tab.locator("body")).not_to_contain_text(re.compile(r"\bAna\b|Her words"))
        assert ana not in tab.evaluate("JSON.stringify([localStorage, sessionStorage])")
    other.reload()
    expect(other.get_by_text(NOTHING)).to_be_visible()
    other.close()
    assert voice_profiles.users(records.database) == []


def test_a_tab_follows_a_pin_or_an_erasure_from_elsewhere(page, records, ana):
    def come_back():
        page.evaluate("() => document.dispatchEvent(new Event('visibilitychange'))")

    pins.set_pin(records.database, ana, "2468")
    come_back()
    expect(page.get_by_text("Ana has a PIN")).to_be_visible()
    records.delete_patient(ana)
    come_back()
    expect_person(page, "Guest")


def test_a_returning_person_finds_everything_and_can_open_or_delete_it(page, replayed, ana):
    reading = replayed.analyze(SILENCE, SENTENCE, patient_id=ana)
    replayed.therapy(reading.analysis_id)
    exercises = replayed.therapy(reading.analysis_id, api.ExerciseOptions(sound="R")).exercises
    for _ in range(11):
        tried = replayed.analyze(SILENCE, exercise_id=exercises[0].exercise_id)
    accuracy = int(replayed.feedback(tried.analysis_id).attempt.accuracy + 0.5)
    assert accuracy < tried.score - 10
    go(page, "Therapy")
    page.reload()
    expect(page.locator(".exercise")).to_have_text([one.text for one in exercises])
    expect(page.locator(".verdict")).to_contain_text(f" {accuracy} of 100")
    go(page, "Feedback")
    expect(page.locator("img.diagram").first).to_be_visible()
    expect(page.locator("td[data-column=Score]")).to_have_text([str(accuracy)] * 10)
    press(page, "Show all 12")
    expect(page.locator("tbody tr")).to_have_count(12)
    press(page, "Delete")
    expect(page.locator("tbody tr")).to_have_count(11)
    press(page, "Open", "link")
    expect(page.locator(".tile").first).to_have_text(f"{accuracy}of 100 for the exercise")
    go(page, "Feedback")
    page.get_by_role("link", name="Open").last.click()
    expect(page.locator(".caption")).to_contain_text("A reading from")


def test_an_old_result_is_never_shown_as_the_new_one(page, replay):
    read(page, "The first.")
    go(page, "Backends")
    for words in ("cpu is the reference", "dense is the baseline", "a price on counted operations"):
        expect(page.locator("main")).to_contain_text(words)
    page.route("**/api/compare", lambda route: route.fulfill(json=COMPARISON))
    press(page, "Compare")
    expect(page.locator(".raster")).to_have_count(1)
    go(page, "Record")
    with replay.held():
        send(page, "The second.")
        press(page, "Analysis", "link")
        expect(page.get_by_role("status")).to_have_text("Scoring…")
        expect(page.locator("main")).not_to_contain_text("The first.")
    expect(page.locator(".caption")).to_contain_text("The second.")
    go(page, "Backends")
    expect(page.locator(".raster")).to_have_count(0)


def test_a_failed_request_on_reload_forgets_nothing(page):
    read(page, "Still here.")
    failing = ["**/api/health", "**/api/patients", "**/api/analyses/*"]
    for pattern in failing:
        page.route(pattern, lambda route: route.abort())
    page.reload()
    for pattern in failing:
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        page.unroute(pattern)
        shown = page.get_by_role("button", name="Try again").element_handle()
        shown.click()
        shown.wait_for_element_state("hidden")
    expect(page.locator(".caption")).to_contain_text("Still here.")


def test_a_take_waits_for_its_text_and_outlasts_a_failure(page, records, ana):
    sent = []
    page.on("request", lambda request: request.url.endswith("analyze") and sent.append(request))
    page.get_by_label("Or choose a file").set_input_files(WRONG)
    expect(page.get_by_text("“wrong.ogg” is not scored yet")).to_be_visible()
    press(page, "Discard it")
    page.route("**/speech-analyze", lambda route: route.abort(), times=1)
    record(page, "Record", 1)
    expect(page.get_by_role("alert")).to_contain_text("Not scored")
    go(page, "Analysis")
    expect(page.get_by_text("Your newest recording is not scored")).to_be_visible()
    go(page, "Record")
    expect(page.get_by_role("button", name="Play it")).to_be_visible()
    page.get_by_label("The text").fill("Corrected.")
    press(page, "Send it again")
    expect(page.locator(".waveform")).to_be_visible()
    assert (prompts(records, ana), len(sent)) == (["Corrected."], 2)


def test_leaving_closes_the_microphone_and_keeps_the_take_for_its_person(page):
    page.evaluate(
        """() => {
            const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
            navigator.mediaDevices.getUserMedia = async (how) => (window.stream = await open(how));
        }"""
    )
    press(page, "Record")
    expect(page.locator(".record")).to_contain_text(re.compile(r"Stop \([1-9]"))
    choose(page, "A guest")
    page.wait_for_function("() => !stream.active")
    expect(page.locator(".take")).to_be_empty()
    choose(page, "Ana")
    expect(page.get_by_role("button", name="Score it")).to_be_visible()


def test_recording_and_stopping_playback_over_https_with_a_token(tab, replayed, tmp_path):
    (certificate, key), token = self_signed(tmp_path), "a-token-of-enough-length"
    page = tab
    # Each sound loops, so only the page can end it.
    count_sounds = """() => {
        window.sounding = 0;
        const start = AudioBufferSourceNode.prototype.start;
        AudioBufferSourceNode.prototype.start = function () {
            this.loop = true;
            this.addEventListener("ended", () => sounding--);
            start.call(this);
            sounding++;
        };
    }"""
    with served(api.create_app(replayed, token), ssl_certfile=certificate, ssl_keyfile=key) as url:
        page.goto(url.partition("#")[0])
        page.evaluate(count_sounds)
        page.get_by_label("Token").fill(token)
        press(page, "Open")
        expect_person(page, "Guest")
        record(page, "Record", 1)
        for stop in (lambda: press(page, "Stop playing"), lambda: go(page, "Record")):
            press(page, "Play all")
            page.wait_for_function("() => sounding === 1")
            stop()
            page.wait_for_function("() => sounding === 0")


def test_a_name_and_a_text_stay_text(page):
    add_person(page, MARKUP)
    expect(page.locator("option:checked").first).to_have_text(MARKUP)
    read(page, MARKUP)
    go(page, "Feedback")
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_a_child_can_read_and_tap_each_sound_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 800})
    read(page, SENTENCE)
    think = page.locator(".word", has_text="think").locator(".phone").first
    expect(think).to_have_text(re.compile(r"^th/θ/✗\d+$"))
    sizes = "all => all.flatMap(one => [one.offsetWidth, one.offsetHeight])"
    assert min(page.locator(".words button").evaluate_all(sizes)) >= 44
    go(page, "Feedback")
    expect(page.get_by_role("heading", name="“th” /θ/")).to_be_visible()


def test_what_was_not_judged_is_said_and_counts_in_no_chart(page, replayed, replay, ana):
    def stored(text, **changes):
        replay.result = recorded_analysis().model_copy(update=changes)
        return replayed.analyze(SILENCE, text, patient_id=ana)

    stored("Old and half read.", score=11, overall=None, unread_words=6)
    words = recorded_analysis().words
    for word in words[-3:]:
        word.omitted, word.score = True, 0
    words[0].phones[0].assessed = False
    overall = Overall(accuracy=71, fluency=72, prosody=73, completeness=75, total=74)
    narrow = Note(kind="bandwidth", text="The recording is too narrow to show s.")
    stored(SENTENCE, score=88, words=words, unread_words=3, overall=overall, notes=[narrow])
    go(page, "Analysis")
    expect(page.locator(".unread")).to_have_text([f"{word.text}not read" for word in words[-3:]])
    expect(page.locator(".phone").first).to_have_accessible_name("“th” /ð/, not assessed")
    for text in ("75%read: 9 of 12 words", "71accuracy", "72fluency", "73rhythm", "74total"):
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator(".note")).to_have_text(narrow.text)
    look(page, "analysis-unread")

    reading = replayed.records.history(ana)[-1].analysis_id
    exercise = replayed.therapy(reading).exercises[0]
    replayed.analyze(SILENCE, exercise_id=exercise.exercise_id)
    go(page, "Therapy")
    expect(page.locator(".verdict")).to_have_text("Not finished.")

    stored("In a crowd.", score=22, notes=[Note(kind="noise", text="It was too noisy.")])
    stored(None, score=100, prompted=False, notes=[Note(kind="unprompted", text=UNPROMPTED)])
    for name in ("Analysis", "Therapy", "Backends", "Feedback"):
        go(page, name)
        expect(page.get_by_text(UNPROMPTED)).to_be_visible()
    expect(page.get_by_role("cell", name="finds little")).to_be_visible()
    expect(page.get_by_role("cell", name="too noisy")).to_be_visible()
    expect(page.get_by_role("img", name="Vowels:").locator("circle")).to_have_count(1)
    expect(page.locator("td[data-column=Score]").nth(2)).to_contain_text("not judged")
    expect(page.get_by_role("img", name="Exercises:")).to_have_count(0)
    expect(page.locator(".chart").first).to_have_accessible_name("Readings: 88")


def test_the_api_page_sends_requests_with_their_parameters_and_the_token(page, records):
    def execute(method, path, fill):
        block = page.locator(f".opblock-{method}", has=page.locator(f"[data-path='{path}']"))
        block.locator(".opblock-summary-control").click()
        fill(block)
        with page.expect_response(f"**{path}*") as answered:
            block.get_by_role("button", name="Execute").click()
        assert answered.value.ok, answered.value.text()
        return answered.value.json()

    refused = []
    page.on("console", lambda message: message.type == "error" and refused.append(message.text))
    press(page, "API reference", "link")
    profile = execute(
        "get", "/api/calculator/profile", lambda b: b.get_by_placeholder("user").fill("Ana")
    )
    assert profile["user"] == "Ana"
    upload = "input[type=file]"
    analysis = execute(
        "post", "/api/speech-analyze", lambda b: b.locator(upload).set_input_files(WRONG)
    )
    assert (analysis["prompt"], analysis["audio_kept"]) == ("", False)

    def give_the_id(block):
        body = block.locator("textarea")
        expect(body).to_have_value(re.compile("analysis_id"))
        body.fill(body.input_value().replace("string", analysis["analysis_id"], 1))

    assert execute("post", "/api/generate-therapy", give_the_id)["exercises"]
    assert refused == []
