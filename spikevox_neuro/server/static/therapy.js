import { call, CATEGORIES, state, upload } from "./api.js";
import { button, card, field, h, select } from "./dom.js";
import { play, recordButton } from "./sound.js";
import { marked, needsRecording, scoredWords } from "./words.js";

export const title = "Therapy";

const options = { category: "", level: "" };

async function newExercises() {
  const chosen = Object.fromEntries(Object.entries(options).filter(([, value]) => value));
  const request = { analysis_id: state.analysis.analysis_id, backend: state.backend, ...chosen };
  state.exercises = (await call("generate-therapy", request)).exercises;
}

function outcome({ analysis, recording, attempt }) {
  return [
    h("p", { class: "verdict" }, `${attempt.passed ? "✓" : "✗"} ${Math.round(attempt.accuracy)} of 100. ${attempt.assessment}.`),
    scoredWords(analysis, recording),
    h("ul", {}, [...attempt.strengths, ...attempt.areas.map((area) => `To improve: ${area}`)].map((line) => h("li", {}, line))),
  ];
}

function exerciseCard(exercise) {
  const { exercise_id, text } = exercise, earlier = state.attempts.get(exercise_id);
  const result = h("div", { "aria-live": "polite" }, earlier && outcome(earlier));
  const score = async (recording) => {
    const fields = { exercise_id, backend: state.backend, keep_audio: state.keepAudio };
    const analysis = await upload("speech-analyze", recording, fields);
    const { attempt } = await call("feedback", { analysis_id: analysis.analysis_id });
    state.attempts.set(exercise_id, { analysis, recording, attempt });
    result.replaceChildren(...outcome({ analysis, recording, attempt }));
  };
  const origin = exercise.repeated ? "to try again" : `from ${exercise.source === "model" ? "the model" : "a template"}`;
  return card(null,
    h("p", { class: "quiet" }, `/${exercise.ipa}/ · ${exercise.level} · a ${exercise.kind} ${origin}`),
    h("h2", { class: "exercise" }, marked(text, exercise.letters)),
    h("p", {}, exercise.instruction),
    h("div", { class: "row" },
      state.health.voice && button("▶ Listen", "Speaking…", async () => play(await call("speak", { text }))),
      recordButton("Say it", 30, score)),
    result);
}

export async function render(redraw) {
  if (!state.analysis) return needsRecording();
  if (!state.exercises.length) await newExercises();
  const levels = { "": "Automatic", easy: "Easy", medium: "Medium", hard: "Hard" };
  return [
    card(null, h("div", { class: "row" },
      field("Sounds", select({ "": "From my analysis", ...CATEGORIES }, options.category, (value) => (options.category = value))),
      field("Level", select(levels, options.level, (value) => (options.level = value))),
      button("New exercises", "Choosing…", () => newExercises().then(redraw)))),
    state.exercises.map(exerciseCard),
  ];
}
