// A card shows one row with its changes. Buttons only say what they mean; controls.js acts.

const VERBS = { add: "Add", remove: "Remove", accept: "Accept", reject: "Reject" };
const DECIDED = { accept: "Accepted", reject: "Rejected" };

const tagChip = (label, kind = "") => element("bdi", { class: `tag ${kind}` }, data.labels[label]);
const muted = (...children) => element("span", { class: "muted" }, ...children);
const rowName = (id, row) => (id === String(row) ? `Row ${row}` : id);

function tagChips(tags, kindOf) {
  if (!tags.length) return element("span", { class: "tag none" }, "no tags");
  return tags.map((label) => tagChip(label, kindOf(label)));
}

/** A model is never certain, so only a person's decision shows as 0% or 100%. */
function percent({ probability, original }) {
  const rounded = Math.round(100 * probability);
  if (!original && (rounded === 0 || rounded === 100)) return rounded ? ">99%" : "<1%";
  return `${rounded}%`;
}

function why({ label, towards, away, votes: [withTag, compared] }) {
  const clause = (lead, terms, kind) =>
    terms.length &&
    element("span", {}, lead, terms.map((term) => element("bdi", { class: `term ${kind}` }, term)));
  return element(
    "p",
    { class: "why muted" },
    clause("For the tag:", towards, "towards") ||
      clause("Nothing for the tag. Typical:", data.usual[label], "lacking"),
    clause("Against:", away, "away"),
    compared && element("span", {}, `Given to ${withTag} of ${counted(compared, "similar row")}`),
  );
}

function changeLine(change) {
  const name = `${VERBS[change.action]} ${data.labels[change.label]}`;
  const button = (decision) =>
    element("button", { class: decision, "data-decision": decision }, VERBS[decision]);
  const share = element("i", { style: `width:${100 * change.probability}%` });
  const line = element(
    "div",
    { class: "change", role: "group", tabindex: -1, "aria-label": `${name}, ${percent(change)}` },
    element(
      "p",
      { class: "proposal" },
      element("b", {}, VERBS[change.action]),
      tagChip(change.label, change.action),
      element("span", { class: "meter", "aria-hidden": true }, share),
      element("span", { title: "The probability that this change is right" }, percent(change)),
    ),
    why(change),
    element("div", { class: "choices" }, button("accept"), button("reject")),
  );
  return Object.assign(line, { change });
}

function showDecision(line) {
  line.dataset.decided = line.change.decision;
  for (const button of line.querySelectorAll("button")) {
    const { decision } = button.dataset;
    const chosen = decision === line.change.decision;
    button.setAttribute("aria-pressed", chosen);
    button.textContent = (chosen ? DECIDED : VERBS)[decision];
  }
}

/** A row's first changes, which read as one step. A far less likely one doesn't ride along. */
function jointStep(changes) {
  const least = changes[0].probability / 2;
  return changes.filter((change) => !change.original && change.probability >= least);
}

/** Says what the step comes to, and decides it at once. */
function stepLine(step, outOf) {
  const chips = (action) =>
    step.filter((c) => c.action === action).map((c) => tagChip(c.label, action));
  const [removed, added] = [chips("remove"), chips("add")];
  const these =
    step.length < outOf ? `first ${step.length}` : outOf === 2 ? "both" : `all ${outOf}`;
  const button = (decision) =>
    element("button", { class: "link", "data-step-decision": decision }, `${VERBS[decision]} ${these}`);
  const sentence =
    removed.length && added.length
      ? [element("b", {}, "Replace"), ...removed, "with", ...added]
      : [element("b", {}, VERBS[step[0].action]), ...removed, ...added];
  return element(
    "div",
    { class: "together" },
    element("p", { class: "tags" }, sentence),
    element("div", { class: "choices" }, button("accept"), button("reject")),
  );
}

function similarRow(row, label) {
  const { id, tags, text } = data.excerpts[row];
  const chips = tagChips(tags, (tag) => (tag === label ? "same" : ""));
  return element(
    "li",
    {},
    text && element("p", { class: "excerpt", dir: "auto", title: text }, text),
    element("p", { class: "tags" }, chips, muted(element("bdi", {}, rowName(id, row)))),
  );
}

/** The highlights, and the marked tag of the similar rows, belong to one change at a time. */
function showEvidence(card, change) {
  if (card.explained === change) return;
  card.explained = change;
  const { row, label, towards, away } = change;
  card.querySelector(".text").replaceChildren(...highlighted(row.text, { away, towards }));
  const similar = row.similar.map((other) => similarRow(other, label));
  if (!similar.length) similar.push(element("li", { class: "muted" }, "None were found."));
  card.querySelector(".similar ul").replaceChildren(...similar);
}

/** `changes` are those of one row that pass the filters. */
function rowCard(changes) {
  const { row } = changes[0];
  const step = jointStep(changes);
  const hidden = row.changes.length - changes.length;
  const name = rowName(row.id, row.row);
  const card = element(
    "article",
    { class: "panel card", "aria-label": name },
    element(
      "div",
      { class: "subject" },
      element(
        "header",
        { class: "tags" },
        element("h3", { title: `Row ${row.row}` }, element("bdi", {}, name)),
        muted("now has"),
        tagChips(row.tags, () => ""),
      ),
      element("p", { class: "text", dir: "auto" }),
      step.length > 1 && stepLine(step, changes.length),
      changes.map(changeLine),
      hidden && element("p", { class: "filtered muted" }, `The filters hide ${hidden} more for this row.`),
    ),
    element("div", { class: "similar" }, element("h4", {}, "Most similar rows"), element("ul", {})),
  );
  showEvidence(card, changes[0]);
  return Object.assign(card, { changes, step });
}
