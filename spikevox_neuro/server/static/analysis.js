import { card, h, list, svg, table, working } from "./dom.js";
import { needsRecording, shownRecording } from "./recordings.js";
import { decode, play, playButton } from "./sound.js";
import { FRONT_ENDS } from "./store.js";
import { CATEGORIES, legend, notes, scoredWords, soundName, whatHappened } from "./words.js";

export const title = "Analysis";

const STATUS = {
  detected: "✗ a pattern",
  isolated: "~ now and then",
  uncertain: "? uncertain",
  clear: "✓ clear",
  "not assessed": "not assessed",
};
const OVERALL = {
  total: "total",
  accuracy: "accuracy",
  fluency: "fluency",
  prosody: "rhythm and tune (prosody)",
};
const COLUMNS = 900;

const readWords = (analysis) => analysis.words.filter((word) => !word.omitted);

async function waveform(analysis, recording) {
  const buffer = await decode(recording).catch(() => null);
  if (!buffer) return h("p", { class: "quiet" }, "This browser cannot play the file.");
  const samples = buffer.getChannelData(0);
  const peaks = new Float32Array(COLUMNS);
  samples.forEach((value, at) => {
    const column = Math.floor((at * COLUMNS) / samples.length);
    peaks[column] = Math.max(peaks[column], Math.abs(value));
  });
  const scale = 42 / (Math.max(...peaks) || 1);
  const x = (seconds) => (seconds / buffer.duration) * COLUMNS;
  const flagged = readWords(analysis)
    .flatMap((word) => word.phones)
    .filter((phone) => phone.flagged);
  const onclick = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    working("", () => play(recording, ((event.clientX - box.left) / box.width) * buffer.duration));
  };
  return svg(
    "svg",
    {
      class: "waveform",
      viewBox: `0 0 ${COLUMNS} 100`,
      preserveAspectRatio: "none",
      role: "img",
      onclick,
      "aria-label": `The waveform, with ${flagged.length} flagged sounds boxed`,
    },
    flagged.map((p) =>
      svg("rect", {
        x: x(p.start_s),
        y: 2,
        width: Math.max(2, x(p.end_s - p.start_s)),
        height: 96,
      }),
    ),
    svg("path", {
      d: Array.from(
        peaks,
        (peak, at) => `M${at} ${49.5 - peak * scale}V${50.5 + peak * scale}`,
      ).join(""),
    }),
  );
}

const tile = (value, label) => h("div", { class: "tile" }, h("strong", {}, value), label);

function tiles(analysis, { exercise_id, accuracy }) {
  const { score, issues, severity, overall, prompted, words, fluency } = analysis;
  return h(
    "div",
    { class: "tiles" },
    exercise_id &&
      (accuracy === null
        ? tile("–", "the exercise was not judged")
        : tile(Math.round(accuracy), "of 100 for the exercise")),
    tile(Math.round(score), "of 100 for all sounds"),
    tile(issues, `flagged (${severity})`),
    overall &&
      prompted &&
      tile(
        `${Math.round(overall.completeness)}%`,
        `read: ${readWords(analysis).length} of ${words.length} words`,
      ),
    tile(Math.round(fluency.words_per_minute), "words a minute"),
    tile(fluency.pauses.length, fluency.pauses.length === 1 ? "pause" : "pauses"),
  );
}

function sentenceScores({ overall }) {
  const given = Object.keys(OVERALL).filter((key) => overall?.[key] != null);
  return (
    given.length > 0 &&
    card(
      "The reading as a whole",
      h(
        "div",
        { class: "tiles" },
        given.map((key) => tile(Math.round(overall[key]), OVERALL[key])),
      ),
      h(
        "p",
        { class: "quiet" },
        "Estimates, out of 100, of how a listener would rate the words that were read.",
      ),
    )
  );
}

function findings(analysis) {
  const wordAt = (index) => analysis.words[Math.min(index, analysis.words.length - 1)].text;
  const items = [
    ...readWords(analysis).flatMap((word) =>
      word.phones
        .filter((phone) => phone.flagged)
        .map(
          (phone) =>
            `${soundName(phone.phone, phone.ipa)} in “${word.text}”: ${whatHappened(phone)}.`,
        ),
    ),
    ...analysis.fluency.events.map(
      (event) => `A ${event.kind} at “${wordAt(event.word)}” (${event.start_s} s).`,
    ),
    ...analysis.insertions.map(
      (extra) =>
        `An extra ${soundName(extra.phones.join(" "), extra.ipa)} near “${wordAt(extra.word)}”.`,
    ),
  ];
  return items.length ? list(items) : h("p", {}, "Nothing was flagged.");
}

function categories(analysis) {
  const rows = Object.entries(analysis.categories).map(([name, found]) => [
    CATEGORIES[name],
    STATUS[found.status],
    ...(found.phones
      ? [
          `${found.flagged} of ${found.phones}`,
          Math.round(found.accuracy),
          `${Math.round(100 * found.confidence)}%`,
        ]
      : ["–", "–", "–"]),
  ]);
  return table(["", "Result", "Flagged", "Score", "Error probability"], rows, 2);
}

// Notes give the other reasons for a sound not being assessed.
const dropsAnR = (analysis) =>
  analysis.accent === "non-rhotic" &&
  readWords(analysis).some((word) =>
    word.phones.some(({ assessed, phone }) => !assessed && /^E?R/.test(phone)),
  );

export async function render({ visit, opened }) {
  const { analysis, entry, caption } = await shownRecording(visit, opened);
  if (!analysis) return [caption, needsRecording()];
  const recording = await visit.recording(analysis);
  return [
    caption,
    notes(analysis),
    tiles(analysis, entry),
    card(
      "Your words",
      recording
        ? await waveform(analysis, recording)
        : h("p", { class: "quiet" }, "The recording was not kept."),
      h(
        "div",
        { class: "row" },
        recording && playButton("Play all", recording),
        h(
          "a",
          { class: "button primary", href: opened ? `#therapy/${opened}` : "#therapy" },
          "Practise",
        ),
      ),
      scoredWords(analysis, recording),
      legend(),
      h(
        "p",
        { class: "quiet" },
        dropsAnR(analysis) && "An r that your accent leaves out is not assessed. ",
        recording && "Select a word or a sound to hear it. ",
        `Transcript: “${analysis.transcript.toLowerCase()}”. Scored on ${analysis.backend}, with the ${FRONT_ENDS[analysis.front_end]} front end.`,
      ),
    ),
    h(
      "div",
      { class: "columns" },
      card("What was heard", findings(analysis)),
      card("By category", categories(analysis)),
    ),
    sentenceScores(analysis),
  ];
}
