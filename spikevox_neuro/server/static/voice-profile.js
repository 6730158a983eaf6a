// The calculator page's cards for a user's profile and their own words.
import { call } from "./api.js";
import { button, card, field, h, select, working } from "./dom.js";
import { recordButton } from "./sound.js";

const TAKES = 3, TAKE_SECONDS = 10;

const query = (path, fields) => `calculator/${path}?${new URLSearchParams(fields)}`;
const submitting = (task) => (event) => {
  event.preventDefault();
  working("", task);
};

function ownWords(user, list, show, stopListening) {
  const word = h("input", { required: true, maxlength: 30, autocomplete: "off", autocapitalize: "none" });
  const means = h("input", { required: true, autocomplete: "off", autocapitalize: "none" });
  const progress = h("span", { class: "quiet", role: "status" });
  let takes = [];
  const keep = (kept) => {
    takes = kept.slice(-TAKES);
    progress.textContent = `${takes.length} of ${TAKES} takes`;
  };
  const record = recordButton("Say it once", TAKE_SECONDS, (take) => keep([...takes, take]));
  record.addEventListener("click", stopListening);
  const onsubmit = submitting(async () => {
    if (takes.length < TAKES) throw new Error(`Record the word ${TAKES} times first.`);
    const form = new FormData();
    for (const take of takes) form.append("audio", take, "take");
    for (const [name, text] of Object.entries({ user, word: word.value, means: means.value })) form.append(name, text);
    show(await call("calculator/words", form));
    word.value = means.value = "";
    keep([]);
  });
  keep([]);
  return card("Your own words", list, h("form", { onsubmit, class: "row" },
    field("New word, such as “dozen”", word), field("It means, such as “one two”", means),
    h("div", { class: "row listening" }, record, progress, h("button", {}, "Add the word"))));
}

// Gives the `user` (null for a guest), the `cards`, and `refresh` for when something was learnt.
export async function voiceCards(redraw, stopListening) {
  const users = await call("calculator/users"), last = localStorage.getItem("speaker");
  const user = users.includes(last) ? last : null;
  const choose = (name) => {
    localStorage.setItem("speaker", name);
    return redraw();
  };
  const setLearning = (name, learning) => call("calculator/profile", { user: name, learning }, "PUT");
  // A name is ready, for those who cannot type one.
  const name = h("input", { required: true, maxlength: 100, autocomplete: "off", value: !users.length && "Me" });
  const onsubmit = submitting(async () => {
    const profile = await call(query("profile", { user: name.value }));
    await setLearning(profile.user, profile.learning);
    await choose(profile.user);
  });
  const names = Object.fromEntries([["", "A guest (nothing is kept)"], ...users.map((one) => [one, one])]);
  const who = h("div", { class: "row" },
    field("Speaker", select(names, user ?? "", choose)),
    h("form", { onsubmit, class: "row" }, field("New speaker", name), h("button", {}, "Add")));
  if (!user) {
    const hint = h("p", {}, "Add a speaker, and the calculator learns that voice from each “yes”.");
    return { user, cards: card("Your voice", hint, who), refresh() {} };
  }

  const learnt = h("p", { class: "learnt" }), list = h("ul", { class: "own-words" });
  const learning = h("input", {
    type: "checkbox",
    onchange: () => working("", () => setLearning(user, learning.checked).then(show, (error) => {
      learning.checked = !learning.checked;
      throw error;
    })),
  });
  function show({ examples, unheard, added, learning: on }) {
    learning.checked = on;
    learnt.textContent = `Recordings learnt: ${examples}. Words not yet heard from you: ${unheard.length}.`;
    list.replaceChildren(...Object.entries(added).map(([word, meaning]) => h("li", {},
      `“${word}” means “${meaning}” `,
      button("Remove", "", () => call(query("words", { user, word }), null, "DELETE").then(show), { "aria-label": `Remove ${word}` }))));
  }
  const refresh = () => call(query("profile", { user })).then(show);
  async function erase() {
    if (!confirm(`Delete everything learnt from ${user}?`)) return;
    stopListening();
    await call(query("profile", { user }), null, "DELETE");
    await choose("");
  }
  await refresh();
  const profile = card("Your voice", who, learnt,
    h("label", { class: "check" }, learning, "Learn from what I confirm"),
    h("div", { class: "row" },
      button("Undo the last recording", "", () => call("calculator/undo", { user }).then(show)),
      button("Delete my profile", "", erase)));
  return { user, refresh, cards: [profile, ownWords(user, list, show, stopListening)] };
}
