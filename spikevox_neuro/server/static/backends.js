import { CATEGORIES, state, upload } from "./api.js";
import { button, card, energy, h, svg, table } from "./dom.js";
import { needsRecording } from "./words.js";

export const title = "Backends";

const CELL = 14, ROW = 2, LEFT = 76;
const unticked = new Set();

function raster(run, phones) {
  const neurons = run.raster[0].length, each = neurons / 6, width = LEFT + CELL * run.raster.length;
  const paths = Array(10).fill("");
  run.raster.forEach((step, x) => Array.from(step).forEach((level, y) => {
    paths[level] += `M${LEFT + CELL * x} ${ROW * y}h${CELL - 2}v${ROW}h${2 - CELL}z`;
  }));
  return h("div", { class: "scroll", tabindex: 0 }, svg("svg", {
    class: "raster", width, height: ROW * neurons + 20, role: "img", "aria-label": `Readout activity on ${run.backend}`,
  },
  Object.values(CATEGORIES).map((name, at) => [
    svg("line", { x1: 0, x2: width, y1: ROW * each * (at + 1), y2: ROW * each * (at + 1) }),
    svg("text", { x: 0, y: ROW * each * (at + 0.6) }, name),
  ]),
  paths.map((d, level) => level > 0 && d && svg("path", { d, opacity: level / 9 })),
  run.raster.length === phones.length && phones.map((ipa, x) => svg("text", { x: LEFT + CELL * x, y: ROW * neurons + 14 }, ipa))));
}

function results({ backends: runs, front_end, front_end_seconds, phones }) {
  const count = (value) => Math.round(value).toLocaleString("en"), ms = (seconds) => `${(1000 * seconds).toFixed(1)} ms`;
  const shared = front_end.reduce((sum, part) => sum + part.energy_pj, 0);
  const lines = {
    Model: (run) => run.scorer,
    Score: (run) => run.score,
    "Flagged sounds": (run) => run.issues,
    [`Flag agreement with ${runs[0].backend}`]: (run) => `${(100 * run.flag_agreement).toFixed(1)}%`,
    "Largest score difference": (run) => (run.identical ? "identical" : run.largest_score_difference),
    "Time (measured)": (run) => ms(run.seconds),
    "Accumulates (counted)": (run) => count(run.cost.acs),
    "Multiply-accumulates (counted)": (run) => count(run.cost.macs),
    "Energy (estimated)": (run) => energy(run.cost.energy_pj),
  };
  return [
    card("The scorer, side by side",
      table(["", ...runs.map((run) => run.backend)], Object.entries(lines).map(([name, cell]) => [name, ...runs.map(cell)])),
      h("p", {}, `Before any of them, wav2vec 2.0 and the phone heads took ${ms(front_end_seconds)} and an estimated ` +
        `${energy(shared)}: ${count(shared / runs[0].cost.energy_pj)} times the scorer on ${runs[0].backend}.`)),
    runs.map((run) => card(`${run.backend}: readout activity`, raster(run, phones))),
  ];
}

export function render(redraw) {
  const { analysis, recording } = state;
  if (!recording) return needsRecording();
  // The backend that scored the recording comes first, so the others are compared with it.
  const offered = state.health.backends.toSorted((a, b) => (b === analysis.backend) - (a === analysis.backend));
  const compare = async () => {
    const backends = offered.filter((name) => !unticked.has(name)).join(",");
    if (!backends) throw new Error("Choose a backend.");
    const fields = { backends, text: analysis.prompted && analysis.prompt, accent: analysis.accent };
    state.comparison = await upload("compare", recording, fields);
    await redraw();
  };
  const box = (name) => h("label", { class: "check" }, h("input", {
    type: "checkbox", checked: !unticked.has(name), onchange: () => unticked.delete(name) || unticked.add(name),
  }), name);
  return [
    card(null, h("p", {}, "Score your last recording on several backends. Each has 64 readout neurons a category, " +
      "trained to fire on an error; the rasters show 16 of them: spikes, or the activations of a dense baseline."),
    h("div", { class: "row" }, offered.map(box), button("Compare", "Running…", compare, { class: "primary" }))),
    state.comparison && results(state.comparison),
  ];
}
