// The Playground page. The server scores, and all else lives in this page until it is closed.

import { get, post } from "./api.js";
import { byId, el, fill, plural, sentence, toast } from "./dom.js";
import { parse } from "./json.js";
import { CallView } from "./playground-call.js";
import { onEdit, policyText, setPolicyText, showMistake, withThreshold } from "./playground-editor.js";
import { showHistory } from "./playground-history.js";

const TYPING_MS = 250;
const SLIDING_MS = 20;
const EXAMPLES = { shell: "Any command: npm publish", tool: 'Write {"file_path": "/etc/hosts", "content": ""}' };
const DEFAULT_POLICY = '# No policy has been published, so the default is in force.\nextends = "coding"\n';
const NO_PROVIDER = "Only the bundled calls are available: no chat model is configured.";
const PROVIDER = "A model writes a few more calls, and the engine scores them.";

const slider = byId("threshold");
const typed = byId("typed");
let views = [];
let lastGood;
let timer;
let generating;
// Counts changes, so that the answer to an earlier one is known for what it is.
let asked = 0;
let shown = 0;

const score = (policy, calls) => post("/v1/playground/score", { policy, calls });

async function reporting(place, work) {
  try {
    await work();
    fill(byId(place));
  } catch (error) {
    fill(byId(place), sentence(error.message));
  }
}

function showThreshold(threshold) {
  slider.value = threshold;
  slider.style.setProperty("--at", (threshold - 1) / 99);
  fill(byId("threshold-value"), threshold);
}

function place(list, wanted) {
  const elements = wanted.map(({ element }) => element);
  for (const child of [...list.children]) if (!elements.includes(child)) child.remove();
  elements.forEach((element, n) => list.children[n] === element || list.insertBefore(element, list.children[n] ?? null));
}

function dots(scored) {
  const columns = Map.groupBy(scored, ({ decision }) => decision.score);
  return [...columns].map(([points, some]) => {
    const column = el("span", some.slice(0, 3).map(({ name, decision }) => el(`i.${decision.verdict}`, { title: `${points}: ${name}` })));
    column.style.left = `${Math.max(points - 1, 0) / 0.99}%`;
    return column;
  });
}

function draw() {
  const scored = views.filter(({ decision }) => decision).sort((one, other) => one.decision.score - other.decision.score);
  for (const view of scored) view.draw();
  place(byId("log"), scored.filter((view) => !view.isHeld));
  place(byId("held"), scored.filter((view) => view.isHeld));
  fill(byId("dots"), dots(scored));
  const count = (verdict) => scored.filter(({ decision }) => decision.verdict === verdict).length;
  const tally = `${count("allow")} allowed · ${count("ask")} held · ${count("deny")} denied`;
  if (byId("tally").textContent !== tally) fill(byId("tally"), tally);
}

async function rescore() {
  clearTimeout(timer);
  const [mine, policy, scoring] = [++asked, policyText(), views];
  const { mistake, threshold, decisions, warnings } = await score(policy, scoring.map(({ call }) => call));
  if (mine < shown) return;
  shown = mine;
  const isCurrent = mine === asked;
  if (isCurrent) showMistake(mistake);
  if (mistake) return;
  lastGood = policy;
  scoring.forEach((view, n) => (view.decision = decisions[n]));
  if (isCurrent) showThreshold(threshold);
  byId("warnings").hidden = !warnings.length;
  fill(byId("warnings").querySelector("ul"), warnings.map((warning) => el("li", warning)));
  draw();
  if (!byId("history").hidden) await showHistory(policy);
}

async function switchTo(view) {
  for (const button of byId("views").children) button.setAttribute("aria-pressed", button.value === view);
  for (const part of document.querySelectorAll("[data-view]")) part.hidden = part.dataset.view !== view;
  if (view === "history") await showHistory(lastGood);
}

function rescoreIn(milliseconds) {
  asked++;
  clearTimeout(timer);
  timer = setTimeout(() => reporting("trouble", rescore), milliseconds);
}

const handlers = {
  onAnswer(view) {
    const position = [...byId("held").children].indexOf(view.element);
    draw();
    const held = [...byId("held").children];
    const next = view.isHeld ? view.element : (held[position] ?? held.at(-1));
    (next?.querySelector(".answers button") ?? byId("held-title")).focus();
    if (view.answer) toast(`Practice only: ${view.answer === "approved" ? "it would run once, exactly as shown" : "it would never run"}.`);
  },
  onRemove(view) {
    views = views.filter((other) => other !== view);
    byId(view.isHeld ? "held-title" : "log-title").focus();
    draw();
  },
};

function callTyped() {
  if (byId("form").value === "shell") return { command: typed.value };
  const [, tool, args] = typed.value.trim().match(/^([^\s{]*)\s*(.*)$/s);
  try {
    if (tool && (!args || args.startsWith("{"))) return { tool, args: parse(args || "{}") };
  } catch {
    // The same advice fits.
  }
  throw new Error(`write the tool's name, then its arguments as a JSON object, such as ${EXAMPLES.tool}`);
}

async function add() {
  const view = new CallView(callTyped(), handlers);
  // With all the others, so that a call which the server refuses never joins them.
  const { decisions } = await score(lastGood, [...views, view].map(({ call }) => call));
  view.decision = decisions.at(-1);
  views = [...views, view];
  typed.value = "";
  draw();
  view.element.querySelector("details").open = true;
  view.element.scrollIntoView({ block: "nearest" });
  rescoreIn(0);
}

// Not `disabled`, which would drop the keyboard's focus.
function showGenerator(isReady, note) {
  byId("generate").setAttribute("aria-disabled", !isReady);
  fill(byId("generate-note"), note);
}

async function generate() {
  if (byId("generate").getAttribute("aria-disabled") === "true") return;
  const { signal } = (generating = new AbortController());
  showGenerator(false, "Asking the model…");
  try {
    const { calls, scores } = await post("/v1/playground/generate", { policy: lastGood, calls: views.map(({ call }) => call) }, { signal });
    views = [...views, ...calls.map((call, n) => Object.assign(new CallView(call, handlers), { decision: scores.decisions[n] }))];
    draw();
    showGenerator(true, `Added ${plural(calls.length, "call")}, tagged “live”.`);
    rescoreIn(0);
  } catch (error) {
    if (signal.aborted) return;
    const isDown = error.code === "provider_unavailable";
    showGenerator(!isDown, sentence(error.message) + (isDown ? " Reset to try again." : ""));
  }
}

async function start() {
  generating?.abort();
  const { policy, calls, provider } = await get("/v1/playground");
  showGenerator(provider, provider ? PROVIDER : NO_PROVIDER);
  views = calls.map((call) => new CallView(call, handlers));
  setPolicyText(policy);
  await rescore();
  byId("playground").hidden = false;
}

async function loadLive() {
  const { text, version } = await get("/v1/policy");
  setPolicyText(text || DEFAULT_POLICY);
  await rescore();
  toast(`This is a copy of ${version ? `version ${version} of the live policy` : "the default policy"}.`);
}

slider.addEventListener("input", () => {
  showThreshold(slider.valueAsNumber);
  setPolicyText(withThreshold(policyText(), slider.valueAsNumber));
  rescoreIn(SLIDING_MS);
});
onEdit(() => rescoreIn(TYPING_MS));
byId("form").addEventListener("change", (event) => (typed.placeholder = EXAMPLES[event.target.value]));
byId("adding").addEventListener("submit", (event) => {
  event.preventDefault();
  reporting("adding-trouble", add);
});
for (const button of byId("views").children) button.addEventListener("click", () => reporting("trouble", () => switchTo(button.value)));
byId("generate").addEventListener("click", generate);
byId("reset").addEventListener("click", () => reporting("trouble", start));
byId("load-live").addEventListener("click", () => reporting("trouble", loadLive));

typed.placeholder = EXAMPLES[byId("form").value];
reporting("trouble", start);
