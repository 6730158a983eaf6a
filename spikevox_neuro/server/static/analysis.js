import { CATEGORIES, state } from "./api.js";
import { button, card, h, svg, table, working } from "./dom.js";
import { decode, play } from "./sound.js";
import { band, legend, needsRecording, scoredWords, whatHappened } from "./words.js";

export const title = "Analysis";

const STATUS = { detected: "✗ a pattern", isolated: "~ now and then", clear: "✓ clear", "not assessed": "not assessed" };
const COLUMNS = 900;

async function waveform(analysis, recording) {
  const buffer = await decode(recording).catch(() => null);
  if (!buffer) return h("p", { class: "quiet" }, "This browser cannot play the file.");
  const samples = buffer.getChannelData(0), peaks = new Float32Array(COLUMNS);
  samples.forEach((value, at) => {
    const column = Math.floor((at * COLUMNS) / samples.length);
    peaks[column] = Math.max(peaks[column], Math.abs(value));
  });
  const scale = 42 / Math.max(...peaks), x = (seconds) => (seconds / buffer.duration) * COLUMNS;
  const flagged = analysis.words.flatMap((word) => word.phones).filter((phone) => phone.flagged);
  const onclick = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    working("", () => play(recording, ((event.clientX - box.left) / box.width) * buffer.duration));
  };
  return svg("svg", {
    class: "waveform", viewBox: `0 0 ${COLUMNS} 100`, preserveAspectRatio: "none", role: "img", onclick,
    "aria-label": `The waveform, with ${flagged.length} flagged sounds boxed`,
  },
  flagged.map((p) => svg("rect", { x: x(p.start_s), y: 2, width: Math.max(2, x(p.end_s - p.start_s)), height: 96 })),
  svg("path", { d: Array.from(peaks, (peak, at) => `M${at} ${49.5 - peak * scale}V${50.5 + peak * scale}`).join("") }));
}

const tile = (value, label) => h("div", { class: "tile" }, h("strong", {}, value), label);

function findings(analysis) {
  const wordAt = (index) => analysis.words[Math.min(index, analysis.words.length - 1)].text;
  const items = [
    ...analysis.words.flatMap((word) => (word.omitted ? [`“${word.text}” was not said.`] : word.phones
      .filter((phone) => band(phone) === "off").map((phone) => `/${phone.ipa}/ in “${word.text}”: ${whatHappened(phone)}.`))),
    ...analysis.fluency.events.map((event) => `A ${event.kind} at “${wordAt(event.word)}” (${event.start_s} s).`),
    ...analysis.insertions.map((extra) => `An extra /${extra.ipa}/ near “${wordAt(extra.word)}”.`),
  ];
  return items.length ? h("ul", {}, items.map((item) => h("li", {}, item))) : h("p", {}, "Nothing was flagged.");
}

export async function render() {
  const { analysis, recording } = state;
  if (!analysis) return needsRecording();
  const rows = Object.entries(analysis.categories).map(([name, found]) => [
    CATEGORIES[name], STATUS[found.status], `${found.flagged} of ${found.phones}`,
    found.phones ? Math.round(found.accuracy) : "–", found.phones ? `${Math.round(100 * found.confidence)}%` : "–",
  ]);
  return [
    h("div", { class: "tiles" },
      tile(Math.round(analysis.score), "score of 100"),
      tile(analysis.issues, `flagged (${analysis.severity})`),
      tile(Math.round(analysis.fluency.words_per_minute), "words a minute"),
      tile(analysis.fluency.pauses.length, "pauses")),
    card("Your words",
      recording ? await waveform(analysis, recording) : h("p", { class: "quiet" }, "The recording was not kept."),
      scoredWords(analysis, recording), legend(),
      h("p", { class: "quiet" }, recording && "Select a word or a sound to hear it. ",
        `Transcript: “${analysis.transcript.toLowerCase()}”. Scored on ${analysis.backend}.`),
      h("div", { class: "row" },
        recording && button("▶ Play all", "", () => play(recording)),
        h("a", { class: "button primary", href: "#therapy" }, "Practise"))),
    h("div", { class: "columns" },
      card("What was heard", findings(analysis)),
      card("By category", table(["", "Result", "Flagged", "Score", "Error probability"], rows, 2))),
  ];
}
