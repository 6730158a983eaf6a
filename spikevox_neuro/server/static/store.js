// The pages' state. Every request and result belongs to one person's Visit, and the server is the
// truth: a Visit holds only what the server lacks, such as a recording that is not yet scored.
import { nullIf, request } from "./api.js";
import { Take } from "./take.js";

export const FRONT_ENDS = { wav2vec: "wav2vec 2.0", spiking: "spiking" };
const MAX_RECORDINGS = 30;

// `people` is null without the token.
export const server = { health: null, people: null };

// "person": the current one changed, or was locked or unlocked. "settings": theirs changed elsewhere.
// "stale": another tab changed the data of the person whose id is the `detail`.
export const changes = new EventTarget();

const visits = new Map();
const otherTabs = new BroadcastChannel("spikevox");
let chosen = sessionStorage.getItem("person") ?? localStorage.getItem("person") ?? ""; // "": a guest
let current = null;
let addingGuest = null;
let settingsSaved = 0;

const announce = (name, detail) => changes.dispatchEvent(new CustomEvent(name, { detail }));
otherTabs.onmessage = ({ data }) => announce("stale", data);

class Visit {
  memory = {}; // for the pages: a typed text, a filter
  #takes = new Map();
  #recordings = new Map();
  #requests = new Set();

  constructor(person) {
    this.person = person;
    this.id = person.patient_id;
    this.path = `patients/${this.id}`;
  }

  get #session() {
    return sessionStorage.getItem(`session ${this.id}`);
  }

  get locked() {
    return this.person.has_pin && !this.#session;
  }

  async call(path, body, method) {
    const session = this.#session;
    const answer = request(path, body, method, {
      "X-Patient": this.id,
      "X-Session": session ?? "",
    });
    this.#requests.add(answer);
    try {
      return await answer;
    } catch (error) {
      if (error.status === 410) this.#gone();
      if (error.status === 403 && !this.locked && session === this.#session) this.lock();
      throw error;
    } finally {
      this.#requests.delete(answer);
    }
  }

  async upload(path, recording, fields) {
    if (recording.size > server.health.most_bytes)
      throw new Error("The file is too large to send.");
    const form = new FormData();
    form.append("audio", recording, "recording");
    for (const [name, value] of Object.entries(fields)) if (value) form.append(name, value);
    return await this.call(path, form);
  }

  // A call that changes what the person's other tabs show.
  async change(path, body, method) {
    const answer = await this.call(path, body, method);
    otherTabs.postMessage(this.id);
    return answer;
  }

  async saveSettings(settings) {
    this.person = await this.change(this.path, settings, "PATCH");
    settingsSaved++;
  }

  // The take for a reading, or for the exercise with that id.
  take(exercise_id = "") {
    const score = async (recording, text) => {
      const { accent } = this.person;
      const models = { backend: this.backend, front_end: this.frontEnd };
      const fields = { text, exercise_id, accent, patient_id: this.id, ...models };
      const analysis = await this.upload("speech-analyze", recording, fields);
      this.#recordings.set(analysis.analysis_id, recording);
      if (this.#recordings.size > MAX_RECORDINGS) {
        this.#recordings.delete(this.#recordings.keys().next().value);
      }
      otherTabs.postMessage(this.id);
      return analysis;
    };
    if (!this.#takes.has(exercise_id)) this.#takes.set(exercise_id, new Take(score));
    return this.#takes.get(exercise_id);
  }

  // A promise, while a take of this person's is being scored.
  get scoring() {
    return [...this.#takes.values()].find((take) => take.sending)?.sending;
  }

  // The sound of an analysis, if this tab recorded it or the server kept it.
  async recording({ analysis_id, audio_kept }) {
    const own = this.#recordings.get(analysis_id);
    return own ?? (audio_kept ? await this.call(`analyses/${analysis_id}/audio`) : null);
  }

  async eraseAudio() {
    await this.change(`${this.path}/audio`, null, "DELETE");
    this.#recordings.clear();
  }

  get backend() {
    const preferred = this.preference("backend");
    return server.health.backends.includes(preferred) ? preferred : "sim";
  }

  get frontEnd() {
    const preferred = this.preference("front end");
    const offered = server.health.front_ends;
    return offered.includes(preferred) ? preferred : offered[0];
  }

  // Preferences are those settings that belong to this browser. A guest's last for the tab.
  get #preferences() {
    return this.person.guest ? sessionStorage : localStorage;
  }

  preference(name) {
    return JSON.parse(this.#preferences.getItem(`preference ${this.id} ${name}`));
  }

  prefer(name, value) {
    this.#preferences.setItem(`preference ${this.id} ${name}`, JSON.stringify(value));
  }

  async unlock(pin) {
    const { session } = await this.call(`${this.path}/session`, { pin });
    this.#open(session);
  }

  async setPin(pin) {
    const { session } = await this.call(`${this.path}/pin`, { pin }, "PUT");
    this.#open(session);
    otherTabs.postMessage(this.id);
  }

  #open(session) {
    sessionStorage.setItem(`session ${this.id}`, session);
    if (this === current) announce("person");
    else this.lock(); // someone else was chosen meanwhile
  }

  // The server forgets the session too, once the requests that carry it are answered.
  lock() {
    const session = this.#session;
    sessionStorage.removeItem(`session ${this.id}`);
    if (session) {
      Promise.allSettled(this.#requests)
        .then(() => request(`${this.path}/session`, null, "DELETE", { "X-Session": session }))
        .catch(() => {}); // it also ends by itself
    }
    if (this === current) announce("person");
  }

  async erase() {
    await this.change(this.path, null, "DELETE");
    this.#gone();
  }

  #gone() {
    forget(this.id);
    if (this === current) choose("");
  }
}

function forget(id) {
  visits.delete(id);
  for (const storage of [localStorage, sessionStorage]) {
    for (const [key, value] of Object.entries(storage)) {
      if (key.includes(id) || value === id) storage.removeItem(key);
    }
  }
}

// Nothing of the person before may stay on show, so this does not wait for the server.
export function choose(id) {
  const before = current;
  [chosen, current] = [id, null];
  before?.lock();
  for (const storage of [localStorage, sessionStorage]) storage.setItem("person", id);
  announce("person");
}

export async function addPerson(name) {
  const { patient_id } = await request("patients", { name });
  otherTabs.postMessage(patient_id);
  choose(patient_id);
}

// Each tab has a guest of its own.
async function guest() {
  const id = sessionStorage.getItem("guest");
  const known = id && (await request(`patients/${id}`).catch(nullIf(404)));
  if (known) return known;
  if (id) forget(id);
  const added = await request("patients", { name: "Guest", guest: true });
  sessionStorage.setItem("guest", added.patient_id);
  return added;
}

// Reads the people and their settings from the server, and gives the current person's Visit.
export async function currentVisit() {
  const [wanted, saved] = [chosen, settingsSaved];
  server.health ??= await request("health");
  server.people = await request("patients").catch(nullIf(401));
  let person = server.people?.find((one) => one.patient_id === wanted);
  if (!person) {
    if (wanted && server.people) forget(wanted);
    addingGuest ??= guest().finally(() => {
      addingGuest = null;
    });
    person = await addingGuest;
  }
  if (wanted !== chosen || saved !== settingsSaved) return currentVisit(); // the answer is outdated
  const before = current;
  if (!visits.has(person.patient_id)) visits.set(person.patient_id, new Visit(person));
  current = visits.get(person.patient_id);
  const changed = JSON.stringify(current.person) !== JSON.stringify(person);
  current.person = person;
  if (before !== current) before?.lock();
  else if (changed) announce("settings");
  return current;
}
