// A person's accent, consent, front end, backend and PIN.
import { button, card, field, form, h, select, working } from "./dom.js";
import { pinInput } from "./people.js";
import { changes, FRONT_ENDS, server } from "./store.js";

const ACCENTS = { rhotic: "I say the r in “car”", "non-rhotic": "I do not say the r in “car”" };

function pinForm(visit, redraw) {
  const pin = pinInput();
  const { has_pin } = visit.person;
  const remove = () => visit.change(`${visit.path}/pin`, null, "DELETE").then(redraw);
  return form(
    () => visit.setPin(pin.value),
    field("A new PIN of 4 to 12 digits", pin),
    h("button", {}, has_pin ? "Change the PIN" : "Set the PIN"),
    has_pin && button("Remove the PIN", "", remove),
  );
}

export function settingsCard(visit, redraw, signal) {
  const accent = select(ACCENTS, visit.person.accent, (value) => save({ accent: value }));
  const keep = h("input", { type: "checkbox", onchange: () => save({ keep_audio: keep.checked }) });

  function show() {
    accent.value = visit.person.accent;
    keep.checked = visit.person.keep_audio;
  }

  // In order, and afterwards the controls show what the server holds, whether or not it agreed.
  let saving = Promise.resolve();
  function save(settings) {
    const saved = saving.then(() => working("Saving…", () => visit.saveSettings(settings)));
    saving = saved;
    saved.then(() => saving === saved && show());
  }

  changes.addEventListener("settings", show, { signal });
  show();
  const backends = Object.fromEntries(server.health.backends.map((name) => [name, name]));
  const frontEnds = server.health.front_ends.map((name) => [name, FRONT_ENDS[name]]);
  return card(
    "Settings",
    h(
      "div",
      { class: "row" },
      field("Accent", accent),
      frontEnds.length > 1 &&
        field(
          "Front end",
          select(Object.fromEntries(frontEnds), visit.frontEnd, (value) =>
            visit.prefer("front end", value),
          ),
        ),
      field(
        "Backend",
        select(backends, visit.backend, (value) => visit.prefer("backend", value)),
      ),
      h("label", { class: "check" }, keep, "Keep my recordings on the server"),
    ),
    !visit.person.guest && pinForm(visit, redraw),
  );
}
