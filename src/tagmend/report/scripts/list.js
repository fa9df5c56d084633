// The filtered list, its pages and the cursor. Only the cursor's page is in the document.

const ROWS_A_PAGE = 20;

// The list is filtered only when a filter changes, so that nothing moves away under a key press.
let shown = []; // The changes that pass the filters, in order.
let shownRows = []; // The same, as one array a row.
let cursor = null; // One of `shown`.
let drawnPage = null;

const isOpen = (change) => !change.decision;
const urgency = (change) => (change.original ? -1 : change.probability);
const rowIndexOf = (change) => shownRows.findIndex((changes) => changes.includes(change));
const cursorLine = () => byId("cards").querySelector(".change[aria-current=true]");

function searchable(row) {
  const labels = [...row.tags, ...row.changes.map((change) => change.label)];
  return (row.folded ??= fold([row.id, row.text, ...labels.map((n) => data.labels[n])].join("\n")));
}

function applyFilters() {
  const form = new FormData(byId("filters"));
  const { search, label, action, probability, decision } = Object.fromEntries(form);
  const [above, upTo] = probability.split(" ").map(Number);
  const words = fold(search).split(/\s+/).filter(Boolean);
  const passes = (change) =>
    (!label || change.label === Number(label)) &&
    (!action || change.action === action) &&
    (!above || change.probability > above) &&
    change.probability <= upTo &&
    (decision === "any" || change.decision === decision) &&
    words.every((word) => searchable(change.row).includes(word));
  shownRows = data.rows.map((row) => row.changes.filter(passes)).filter((some) => some.length);
  shownRows.sort(([a], [b]) => urgency(b) - urgency(a));
  shown = shownRows.flat();

  const sizes = `${counted(shown.length, "suggestion")} in ${counted(shownRows.length, "row")}`;
  byId("showing").textContent = sizes;
  byId("clear").hidden = shown.length === listedChanges.length;
  byId("nothing").hidden = shown.length > 0;
  cursor = shown.find(isOpen) ?? shown[0];
  drawnPage = null;
  draw();
}

function drawPage(page) {
  const pages = Math.ceil(shownRows.length / ROWS_A_PAGE);
  const rows = shownRows.slice(page * ROWS_A_PAGE, (page + 1) * ROWS_A_PAGE);
  byId("cards").replaceChildren(...rows.map(rowCard));
  byId("pages").hidden = pages < 2;
  byId("page").textContent = `Page ${number(page + 1)} of ${number(pages)}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
  drawnPage = page;
}

function drawTally() {
  const total = listedChanges.length;
  const count = (decision) => listedChanges.filter((change) => change.decision === decision).length;
  const [accepted, rejected] = [count("accept"), count("reject")];
  byId("count").replaceChildren(
    element("b", {}, `${number(accepted + rejected)} of ${number(total)} decided `),
    muted(`${number(accepted)} accepted, ${number(rejected)} rejected`),
  );
  byId("accepted-share").style.width = `${(100 * accepted) / total}%`;
  byId("rejected-share").style.width = `${(100 * rejected) / total}%`;
  byId("undo").disabled = !undoSteps.length;
  byId("accept-all").disabled = !shown.some(isOpen);
}

function draw() {
  const page = Math.floor(Math.max(rowIndexOf(cursor), 0) / ROWS_A_PAGE);
  if (page !== drawnPage) drawPage(page);
  for (const card of byId("cards").children) {
    const isCurrent = card.changes.includes(cursor);
    card.classList.toggle("current", isCurrent);
    if (isCurrent) showEvidence(card, cursor);
    for (const line of card.querySelectorAll(".change")) {
      line.setAttribute("aria-current", line.change === cursor);
      showDecision(line);
    }
  }
  drawTally();
}

/** Brings a change into view, with as much of its card as fits. Without one, the cursor stays. */
function goTo(change) {
  cursor = change ?? cursor;
  draw();
  const line = cursorLine();
  line?.focus({ preventScroll: true });
  line?.closest(".card").scrollIntoView({ block: "nearest" });
  line?.scrollIntoView({ block: "nearest" });
}

const stepBy = (steps) => goTo(shown[shown.indexOf(cursor) + steps]);
const turnPage = (pages) => goTo(shownRows[(drawnPage + pages) * ROWS_A_PAGE][0]);
const goToNextOpen = () => goTo(shown.slice(shown.indexOf(cursor) + 1).find(isOpen));
