// Starts the page, shows the view that the address names, and hands the keys to it.

import { currentAddress } from "./address.js";
import { byId, counted, dialogById, fill, formById, inputById, onClick, page } from "./dom.js";
import { connectFinish, offerOtherAnswers, showFinish } from "./finish_view.js";
import { ask, recallReviewer, reviewer, setReviewer } from "./http_store.js";
import { connectReview, REVIEW_KEYS, showReview, showRow, showUndone } from "./review_view.js";
import { connectRows, showRows } from "./rows_view.js";
import {
  inTurn,
  lastStep,
  latest,
  refreshStatus,
  showLabels,
  store,
  unlessBusy,
} from "./session.js";
import { connectTags, showTags, TAGS_KEYS } from "./tags_view.js";
import { showTidy } from "./tidy_view.js";

/** @import { Filters } from "./types.d.ts" */

const STATUS_EVERY_MS = 5000;

async function showOverview() {
  if (page.report) {
    const { answered } = await store.status();
    const since = answered - page.report.carried.length;
    const note = `The estimates don't include the ${counted(since, "answer")} given in this browser.`;
    fill(byId("since"), since > 0 && note);
    offerOtherAnswers();
  } else {
    // The server's template has escaped the data, as it does for the offline report.
    byId("overview-view").innerHTML = await ask("overview");
  }
}

/** @type {Record<string, (filters: Filters) => Promise<void>>} */
const VIEWS = {
  overview: showOverview,
  review: showReview,
  row: showRow,
  rows: (filters) => showRows(filters),
  finish: () => showFinish(),
  ...(page.report ? {} : { tidy: showTidy, tags: showTags }),
};

const showsCard = () => ["review", "row"].includes(currentAddress().view);
let shownView = "";
/** How far the list was scrolled from which a row was opened. */
let listScrolledTo = 0;

function showView() {
  const { view, filters } = currentAddress();
  if (!Object.hasOwn(VIEWS, view)) return location.replace("#review");
  if (view === "row" && shownView !== "row") listScrolledTo = scrollY;
  const isBackInList = shownView === "row" && view !== "row" && view !== "review";
  for (const section of byId("views").children) {
    section.toggleAttribute("hidden", section.id !== `${showsCard() ? "review" : view}-view`);
  }
  for (const link of byId("navigation").querySelectorAll("a")) {
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
    // Coming back to a view, the reader finds its filters as they were.
    if (link.ariaCurrent) link.href = location.hash || `#${view}`;
  }
  if (view !== shownView) scrollTo(0, isBackInList ? listScrolledTo : 0);
  shownView = view;
  const address = location.hash;
  inTurn(() => (address === location.hash ? VIEWS[view](filters) : undefined));
  refreshStatus();
}

function redraw() {
  const { view, filters } = currentAddress();
  return VIEWS[view](filters);
}

function undo() {
  unlessBusy(async () => {
    const last = await lastStep();
    const step = last && (await store.undo(last.number));
    if (step) await (showsCard() ? showUndone(step) : redraw());
  });
}

function search() {
  const link = /** @type {HTMLAnchorElement} */ (document.querySelector("a[data-view=rows]"));
  history.pushState(null, "", link.hash);
  showView();
  inputById("search").select();
  inputById("search").focus();
}

/**
 * A menu that was opened with the mouse keeps the focus, but the next key isn't meant for it.
 * @type {EventTarget | null}
 */
let clickedMenu = null;

/** @param {MouseEvent} event */
function onMouseDown(event) {
  const { target } = event;
  if (!(target instanceof Element)) return;
  clickedMenu = target.closest("#review-filters select");
  // With the focus on one of these, the space bar would decide instead of scrolling.
  if (target.closest("#answers, #undo")) event.preventDefault();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.repeat && event.key === "Enter") return event.preventDefault(); // It would click on.
  const isInForm =
    event.target instanceof Element && event.target.closest("form") && event.target !== clickedMenu;
  if (isInForm || document.querySelector("dialog[open]")) return;
  // On a keyboard without Latin letters, the key's position counts.
  const key = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace(/Key|Digit/, "");
  /** @type {Record<string, () => unknown>} */
  const keys = { u: undo, "/": search, ...(showsCard() ? REVIEW_KEYS : {}) };
  if (shownView === "tags") Object.assign(keys, TAGS_KEYS);
  const act = keys[key.toLowerCase()];
  if (!act) return;
  event.preventDefault();
  // A key that is held down must not decide what nobody has read.
  if (!event.repeat) act();
}

function askForName() {
  inputById("name-input").value = reviewer.name;
  dialogById("name-dialog").showModal();
}

/** The work starts with the tags' spellings, and goes on with the rows that wait for tags. */
async function chooseFirstView() {
  const { account, groups_to_settle } = await store.status();
  const rows = account?.untagged.are_apart && account.untagged.rows ? "#review?goal=untagged" : "";
  if (rows) byId("to-rows").setAttribute("href", rows);
  const first = groups_to_settle?.[0] ? "#tags" : rows;
  if (first && !location.hash) history.replaceState(null, "", first);
}

function begin() {
  if (!page.report) fill(byId("reviewer"), reviewer.name);
  inTurn(() => chooseFirstView().finally(showView));
}

function beginLive() {
  connectTags();
  formById("name-form").onsubmit = () => {
    setReviewer(inputById("name-input").value.trim());
    begin();
  };
  dialogById("name-dialog").onclose = () => reviewer.name || askForName();
  onClick(byId("reviewer"), askForName);
  // Other reviewers' answers reach the status bar, and never the card.
  setInterval(() => document.hidden || refreshStatus(), STATUS_EVERY_MS);
  recallReviewer();
  if (reviewer.name) begin();
  else askForName();
}

latest.redraw = redraw;
showLabels(page.labels);
connectReview();
connectRows();
connectFinish();
onClick(byId("undo"), undo);
addEventListener("keydown", onKey);
addEventListener("mousedown", onMouseDown);
addEventListener("keyup", ({ key }) => {
  if (key === "Tab") clickedMenu = null;
});
addEventListener("hashchange", showView);
addEventListener("storage", refreshStatus);
history.scrollRestoration = "manual";
if (page.report) begin();
else beginLive();
