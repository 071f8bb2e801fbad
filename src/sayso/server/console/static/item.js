// The page of one work item: where it stands, how it got there, and who had a part in it.

import { get, post } from "./api.js";
import { dispatchName, ENTRY_TYPES, STATES, stateBadge, statusBadge, tree, verifierNotice } from "./custody.js";
import { openDialog } from "./dialog.js";
import { byId, el, emptyState, fill, lines, notice, toast, when } from "./dom.js";
import { timeline } from "./item-timeline.js";
import { me, nameOf } from "./me.js";
import { part } from "./parts.js";

const NEXT = {
  pending: "Next, an agent reads the criteria and accepts them.",
  contracted: "Next, an agent claims it.",
  assigned: "Next, its holder starts work.",
  implementing: "Next, its holder hands in an artifact.",
  in_review: "Next, someone independent reports that the artifact is there.",
  reported: "Next, an independent orchestrator or a person with the role user reviews it.",
  reviewed: "Next, the verifier that was drawn verifies or rejects it.",
  verified: "Someone independent has verified exactly this artifact.",
};

const path = `/v1/work/${encodeURIComponent(byId("item").dataset.item)}`;
const card = (title, ...body) => el("section.card.stack", el("h2", title), body);
const criteriaList = ({ criteria }) =>
  el(
    "ol.criteria",
    criteria.map((criterion) => el("li", lines(criterion))),
  );

async function read() {
  try {
    const [item, history] = await Promise.all([get(path), get(`${path}/history`)]);
    return { item, history };
  } catch (error) {
    if (error.status === 404) return {};
    throw error;
  }
}

/** The review names the artifact that the dialog shows, so the server refuses it if another has been handed in. */
function reviewDialog(item) {
  const findings = el("textarea", { rows: 4 });
  openDialog({
    title: "Complete the review",
    body: [
      el("p.muted", "The ledger will record that you reviewed this artifact against these criteria."),
      el("pre.code", item.artifact),
      criteriaList(item),
      el("label.field", "Findings, one on each line (optional)", findings),
    ],
    confirm: "Complete review",
    async submit() {
      const { capability } = await post(`${path}/capabilities`, { step: "review-complete" });
      const listed = findings.value
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
      await post(`${path}/review-complete`, { capability, artifact: item.artifact, findings: listed });
      toast("Review recorded");
      refresh();
    },
  });
}

function standing(item) {
  const reached = Object.keys(STATES).indexOf(item.state);
  const links = Object.values(STATES).map(([label], index) =>
    el(index <= reached ? "li.reached" : "li", { "aria-current": index === reached && "step" }, label),
  );
  const onclick = () => reviewDialog(item);
  const review =
    me.role === "user"
      ? el("button.button.primary", { type: "button", "data-focus": "review", onclick }, "Review")
      : el("p.hint", `A ${me.role} cannot review.`);
  const words = el(
    "div",
    el("p", NEXT[item.state]),
    item.artifact && el("p.muted", "Artifact ", el("code", item.artifact)),
  );
  return el(
    "div.card.stack",
    el(item.state === "verified" ? "ol.chain.whole" : "ol.chain", { "aria-label": "The chain of custody" }, links),
    el("div.part-head", words, item.state === "reported" && review),
    item.rejection &&
      !item.artifact &&
      notice("warning", el("strong", "Last rejected because: "), el("span.words", lines(item.rejection))),
  );
}

function lineages(item, { dispatches, contributors, timeline: moments }) {
  function partsOf({ id, identity }) {
    const isDone = item.state === "verified";
    const own = moments.map(({ entry }) => entry).filter(({ lineage }) => lineage?.at(-1) === id);
    const rejection = own.findLast(({ step, refused }) => step === "reject" && !refused);
    return [
      rejection && el("span.tag.ask", `rejected attempt ${rejection.attempt}`),
      contributors.includes(id) && el("span.tag", id === item.holder && !isDone ? "holds" : "held"),
      identity === item.reporter && el("span.tag.info", "reported"),
      identity === item.reviewer && el("span.tag.info", "reviewed"),
      id === item.verifier && el("span.tag.allow", isDone ? "verified" : "verifies"),
      own.some(({ refused }) => refused) && el("span.tag.deny", "was refused"),
    ].filter(Boolean);
  }
  function node(dispatch) {
    const { role, status, lineage, author } = dispatch;
    const parts = partsOf(dispatch);
    return el(
      "div",
      el("p", dispatchName(dispatch), status !== "active" && [" ", statusBadge(status)]),
      el("p.hint", role, lineage.length === 1 && ` · a root, started by ${nameOf(author)}`),
      parts.length > 0 && el("p.row.parts", parts),
    );
  }
  const oldestFirst = dispatches.toSorted((a, b) => new Date(a.created) - new Date(b.created));
  return [
    dispatches.length ? tree(oldestFirst, node) : el("p.vacant", "No dispatch has had a part in it yet."),
    item.reviewer?.startsWith("person:") &&
      el(
        "p.person",
        el("strong", nameOf(item.reviewer)),
        " ",
        el("span.tag.info", "reviewed"),
        " ",
        el("span.hint", "a person, with no lineage"),
      ),
  ];
}

function render({ item, history }) {
  if (!item) {
    const why = el("p", "The link may be cut short, or meant for another team.");
    return el("div.card", emptyState("There is no such work item", why));
  }
  fill(byId("title"), item.title);
  const facts = [el("code.id", item.id), ` · attempt ${item.attempt} · made `, when(item.created)];
  fill(byId("facts"), stateBadge(item.state), el("span.muted", facts));
  const known = new Map(history.dispatches.map((dispatch) => [dispatch.id, dispatch]));
  return [
    item.verifier_needed && verifierNotice("This item needs a verifier"),
    standing(item),
    el(
      "div.columns.side-first",
      el("div.stack", card("Criteria", criteriaList(item)), card("Lineages", lineages(item, history))),
      card("Timeline", timeline(history.timeline, known)),
    ),
  ];
}

const refresh = part("item", read, render, ENTRY_TYPES);
