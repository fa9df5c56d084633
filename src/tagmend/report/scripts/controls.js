// Keys, buttons and the two views.

const filters = byId("filters");

function decideAndGoOn(decision, together) {
  if (!cursor) return;
  const { step } = cursorLine().closest(".card");
  decide(together && step.includes(cursor) ? step : [cursor], decision);
  goToNextOpen();
}

function undo() {
  const undone = new Set(undoDecision());
  goTo(shown.find((change) => undone.has(change)));
}

const KEYS = {
  a: (event) => decideAndGoOn("accept", event.shiftKey),
  r: (event) => decideAndGoOn("reject", event.shiftKey),
  s: goToNextOpen,
  u: undo,
  j: () => stepBy(1),
  k: () => stepBy(-1),
  arrowdown: () => stepBy(1),
  arrowup: () => stepBy(-1),
  "/": () => filters.elements.search.focus(),
};

function onKey(event) {
  if (byId("review-view").hidden || byId("confirm").open || event.isComposing) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (filters.contains(event.target)) {
    if (event.key !== "Escape" && !(event.key === "Enter" && event.target.type === "search")) return;
    event.preventDefault();
    goTo();
    return;
  }
  // On a keyboard without Latin letters, the key's position counts.
  const key = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace("Key", "");
  const act = KEYS[key.toLowerCase()];
  if (!act) return;
  event.preventDefault();
  // A key that is held down may move, but must not decide what nobody has read.
  if (!event.repeat || !"ar".includes(key.toLowerCase())) act(event);
}

function onCardClick({ target }) {
  const card = target.closest(".card");
  if (!card) return;
  const change = target.closest(".change")?.change;
  const { decision, stepDecision } = target.dataset;
  cursor = change ?? (card.changes.includes(cursor) ? cursor : card.changes[0]);
  if (decision) decide([cursor], cursor.decision === decision ? "" : decision);
  if (stepDecision) decide(card.step, stepDecision);
  draw();
}

function askToAcceptAll() {
  const open = shown.filter(isOpen);
  const added = open.filter((change) => change.action === "add").length;
  const unlikely = open.filter((change) => change.probability <= 0.5).length;
  byId("question").textContent = `Accept ${counted(open.length, "open suggestion")}?`;
  byId("consequence").textContent = [
    `This adds ${counted(added, "tag")} and removes ${number(open.length - added)}, on all pages.`,
    unlikely ? `That includes ${counted(unlikely, "change")} at 50% or below.` : "",
    "What you rejected stays rejected, and Undo takes it all back.",
  ].join(" ");
  byId("confirm").showModal();
}

function acceptAll() {
  decide(shown.filter(isOpen), "accept");
  byId("confirm").close();
  goTo();
}

function filterByLabel(label) {
  filters.reset();
  filters.elements.label.value = label;
  applyFilters();
}

function showView() {
  const view = location.hash === "#review" ? "review" : "overview";
  for (const link of document.querySelectorAll(".top a")) {
    const name = link.hash.slice(1);
    link.setAttribute("aria-current", name === view && "page");
    byId(`${name}-view`).hidden = name !== view;
  }
  scrollTo(0, 0);
  if (view === "review" && cursor !== shown[0]) goTo();
}

function fillLabelFilter() {
  const counts = new Map();
  for (const { label } of listedChanges) counts.set(label, (counts.get(label) ?? 0) + 1);
  const byName = (a, b) => data.labels[a].localeCompare(data.labels[b]);
  for (const label of [...counts.keys()].sort(byName)) {
    const name = `${data.labels[label]} (${number(counts.get(label))})`;
    filters.elements.label.append(new Option(name, label));
  }
  for (const button of document.querySelectorAll("[data-label]")) {
    button.disabled = !counts.has(Number(button.dataset.label));
    button.onclick = () => {
      filterByLabel(button.dataset.label);
      location.hash = "#review";
    };
  }
}

byId("cards").onclick = onCardClick;
byId("cards").addEventListener("focusin", ({ target }) => {
  if (!target.matches("button:focus-visible")) return;
  cursor = target.closest(".change")?.change ?? target.closest(".card").changes[0];
  draw();
});
byId("undo").onclick = undo;
byId("download").onclick = downloadDecisions;
byId("accept-all").onclick = askToAcceptAll;
byId("confirmed").onclick = acceptAll;
byId("clear").onclick = () => {
  filterByLabel("");
  goTo();
};
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
filters.oninput = applyFilters;
filters.onsubmit = (event) => event.preventDefault();
addEventListener("keydown", onKey);
addEventListener("hashchange", showView);
addEventListener("storage", () => {
  restoreDecisions();
  draw();
});

history.scrollRestoration = "manual";
restoreDecisions();
fillLabelFilter();
applyFilters();
showView();
