import { button, card, energy, h, svg, table } from "./dom.js";
import { needsRecording, shownRecording } from "./recordings.js";
import { FRONT_ENDS, server } from "./store.js";
import { CATEGORIES, notes } from "./words.js";

export const title = "Backends";

const DESCRIPTIONS = {
  cpu: "is the reference: the spiking network as it was trained, in floating point.",
  sim: "is our simulator: the spiking network in integers, as a neuromorphic chip would run it.",
  lava: "runs the integer network in Intel's Lava framework. It must equal sim exactly.",
  dense: "is the baseline: an ordinary network with no spikes, trained for the same task.",
};
const ENERGY =
  "All of them run on this computer's processor. Energy is not measured: it is a price on counted operations, " +
  "a published figure for each addition and multiplication, and it leaves out memory.";
const CELL = 14;
const ROW = 2;
const LEFT = 76;

function raster(run, phones) {
  const neurons = run.raster[0].length;
  const each = neurons / 6;
  const width = LEFT + CELL * run.raster.length;
  const paths = Array(10).fill("");
  for (const [x, step] of run.raster.entries()) {
    for (const [y, level] of [...step].entries()) {
      paths[level] += `M${LEFT + CELL * x} ${ROW * y}h${CELL - 2}v${ROW}h${2 - CELL}z`;
    }
  }
  return h(
    "div",
    { class: "scroll", tabindex: 0 },
    svg(
      "svg",
      {
        class: "raster",
        width,
        height: ROW * neurons + 20,
        role: "img",
        "aria-label": `Readout activity on ${run.backend}`,
      },
      Object.values(CATEGORIES).map((name, at) => [
        svg("line", { x1: 0, x2: width, y1: ROW * each * (at + 1), y2: ROW * each * (at + 1) }),
        svg("text", { x: 0, y: ROW * each * (at + 0.6) }, name),
      ]),
      paths.map((d, level) => level > 0 && d && svg("path", { d, opacity: level / 9 })),
      run.raster.length === phones.length &&
        phones.map((ipa, x) => svg("text", { x: LEFT + CELL * x, y: ROW * neurons + 14 }, ipa)),
    ),
  );
}

const ms = (seconds) => `${(1000 * seconds).toFixed(1)} ms`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function frontEnds(runs, backend) {
  const lines = {
    Score: ["score", String],
    "Flagged sounds": ["issues", String],
    [`Flag agreement with ${FRONT_ENDS[runs[0].front_end]}`]: ["flag_agreement", percent],
    "Time (measured)": ["seconds", ms],
    "Energy (estimated)": ["energy_pj", energy],
  };
  return card(
    "With the front end",
    h("p", {}, `A front end turns sound into phones. These are whole requests, on ${backend}.`),
    table(
      ["", ...runs.map((run) => FRONT_ENDS[run.front_end])],
      Object.entries(lines).map(([name, [key, shown]]) => [
        name,
        ...runs.map((run) => (run[key] == null ? "–" : shown(run[key]))),
      ]),
    ),
    runs.map(
      (run) =>
        run.why_not && h("p", { class: "quiet" }, `${FRONT_ENDS[run.front_end]}: ${run.why_not}`),
    ),
  );
}

function results({ backends: runs, front_ends, phones }) {
  const count = (value) => Math.round(value).toLocaleString("en");
  const lines = {
    Model: (run) => run.scorer,
    Score: (run) => run.score,
    "Flagged sounds": (run) => run.issues,
    [`Flag agreement with ${runs[0].backend}`]: (run) => percent(run.flag_agreement),
    "Largest score difference": (run) =>
      run.identical ? "identical" : run.largest_score_difference,
    "Time (measured)": (run) => ms(run.seconds),
    "Accumulates (counted)": (run) => count(run.cost.acs),
    "Multiply-accumulates (counted)": (run) => count(run.cost.macs),
    "Energy (estimated)": (run) => energy(run.cost.energy_pj),
    "Whole request (estimated)": (run) => energy(run.request_energy_pj),
  };
  return [
    card(
      "The scorer, side by side",
      table(
        ["", ...runs.map((run) => run.backend)],
        Object.entries(lines).map(([name, cell]) => [name, ...runs.map(cell)]),
      ),
    ),
    frontEnds(front_ends, runs[0].backend),
    card(
      "Readout activity",
      h(
        "p",
        {},
        "Each category has 64 neurons that are trained to fire on an error. Here are 16 of each, sound by sound: spikes, or the activations of the dense baseline. A long picture scrolls sideways.",
      ),
      runs.map((run) => [h("h3", {}, run.backend), raster(run, phones)]),
    ),
  ];
}

function backendList(offered, unticked) {
  const item = (name) =>
    h(
      "li",
      {},
      h(
        "label",
        { class: "check" },
        h("input", {
          type: "checkbox",
          checked: !unticked.has(name),
          onchange: () => unticked.delete(name) || unticked.add(name),
        }),
        h(
          "span",
          {},
          h("strong", {}, name),
          ` ${DESCRIPTIONS[name] ?? "was added to this server by its owner."}`,
        ),
      ),
    );
  return h("ul", { class: "backends" }, offered.map(item));
}

export async function render({ visit, opened, redraw }) {
  const { analysis, caption } = await shownRecording(visit, opened);
  const recording = analysis && (await visit.recording(analysis));
  const { memory } = visit;
  memory.unticked ??= new Set();
  memory.comparisons ??= new Map(); // by analysis id
  // The backend that scored the recording comes first, so the others are compared with it.
  const first = analysis?.backend ?? visit.backend;
  const offered = server.health.backends.toSorted((a, b) => (b === first) - (a === first));

  async function compare() {
    const backends = offered.filter((name) => !memory.unticked.has(name)).join(",");
    if (!backends) throw new Error("Choose a backend.");
    const fields = {
      backends,
      text: analysis.prompted && analysis.prompt,
      accent: analysis.accent,
      front_end: analysis.front_end,
    };
    memory.comparisons.set(analysis.analysis_id, await visit.upload("compare", recording, fields));
    await redraw();
  }

  const comparison = memory.comparisons.get(analysis?.analysis_id);
  return [
    caption,
    analysis && notes(analysis),
    card(
      null,
      h(
        "p",
        {},
        "A backend is a way to run the network that scores your sounds. The first one ticked is the one that the others are compared with.",
      ),
      backendList(offered, memory.unticked),
      recording && button("Compare", "Running…", compare, { class: "primary" }),
      analysis &&
        !recording &&
        h(
          "p",
          { class: "note" },
          "This recording's sound was not kept. ",
          h("a", { href: "#record" }, "Record again to compare."),
        ),
      h("p", { class: "quiet" }, ENERGY),
    ),
    !analysis && needsRecording(),
    comparison && results(comparison),
  ];
}
