// The store in use, the bar that shows its status, and the one way in which the page acts on it.

import { outlook } from "./account.js";
import { currentAddress } from "./address.js";
import { byId, counted, element, fill, number, page } from "./dom.js";
import { FileStore } from "./file_store.js";
import { httpStore, StaleError } from "./http_store.js";

/** @import { Status, Store } from "./types.d.ts" */

/** Nobody reads a question in less. What comes sooner is the second half of a double press. */
const GLANCE_MS = 350;

export const fileStore = page.report && new FileStore(page.report, page.labels);
/** @type {Store} */
export const store = fileStore ?? httpStore;
/** @type {{ status?: Status, labels: string[], redraw: () => Promise<void> }} */
export const latest = { labels: [], redraw: async () => {} };

let queue = Promise.resolve();
let waiting = 0;
let statusShown = Promise.resolve();
/** Why the last action failed. It stays in view until the next one succeeds. */
let failure = "";

/** @param {string | null | undefined} problem */
function showProblem(problem) {
  if (byId("problem").textContent !== (problem ?? "")) fill(byId("problem"), problem);
  byId("problem").hidden = !problem;
}

/** @param {number} change */
function addToWaiting(change) {
  waiting += change;
  document.body.ariaBusy = String(waiting > 0);
}

export const isBusy = () => waiting > 0;

/**
 * Runs `work` after all earlier work, and shows its failure.
 * @param {() => Promise<unknown> | void} work
 */
export function inTurn(work) {
  addToWaiting(1);
  queue = queue.then(async () => {
    try {
      await work();
      failure = "";
    } catch (error) {
      failure = /** @type {Error} */ (error).message;
      if (error instanceof StaleError) await latest.redraw().catch(() => {});
    }
    showProblem(failure || latest.status?.problem);
    addToWaiting(-1);
  });
}

/**
 * For work that changes answers, and names what it is about. The page then stays busy until its
 * reader has had a glance at the result.
 * @param {() => Promise<unknown> | void} work
 */
export function changeInTurn(work) {
  inTurn(async () => {
    try {
      await work();
    } finally {
      refreshStatus();
      addToWaiting(1);
      setTimeout(() => addToWaiting(-1), GLANCE_MS);
    }
  });
}

/**
 * For work on whatever is on the screen. It is dropped while that changes, since it would then
 * apply to something that nobody has seen yet.
 * @param {() => Promise<unknown> | void} work
 */
export function unlessBusy(work) {
  if (!isBusy()) changeInTurn(work);
}

/** The step that the bar offers to undo. */
export async function lastStep() {
  await statusShown;
  return latest.status?.last_step;
}

/** @param {string[]} labels */
export function showLabels(labels) {
  if (labels.join("\n") === latest.labels.join("\n")) return;
  latest.labels = labels;
  const sorted = labels.toSorted((a, b) => a.localeCompare(b));
  for (const menu of document.querySelectorAll("select")) {
    if (menu.name !== "label") continue;
    menu.length = 1;
    for (const label of sorted) menu.append(new Option(label, label));
    menu.value = currentAddress().filters.label ?? "";
  }
}

/** @param {Status} status */
function showStatus(status) {
  latest.status = status;
  showProblem(failure || status.problem);
  const gone = new Set(status.gone_labels);
  showLabels([...page.labels.filter((label) => !gone.has(label)), ...status.new_labels]);
  const tally = !status.answered
    ? "No answers yet"
    : `${counted(status.found, "error")} found in ${counted(status.answered, "answer")}`;
  if (byId("tally").textContent !== tally) fill(byId("tally"), tally);
  fill(byId("last-step"), status.last_step && element("bdi", {}, status.last_step.summary));
  byId("undo").toggleAttribute("disabled", !status.last_step);
  if (!status.account) {
    fill(byId("outlook"), `${counted(status.open ?? 0, "suggestion")} still to decide`);
    return;
  }
  fill(byId("outlook"), outlook(status.account, currentAddress().filters.goal));
  fill(byId("disagreements"), status.disagreements ? number(status.disagreements) : "");
  const groups = (status.groups_to_settle ?? []).reduce((sum, n) => sum + n, 0);
  fill(byId("groups-to-settle"), groups && number(groups));
  fill(byId("note"), status.note);
  if (status.account.untagged.rows) byId("untagged-goal").hidden = false;
}

/** Only the newest request's reply is shown, in whatever order the replies come. */
export function refreshStatus() {
  const shown = store.status().then(
    (status) => {
      if (shown === statusShown) showStatus(status);
    },
    (error) => {
      if (shown === statusShown) showProblem(failure || error.message);
    },
  );
  statusShown = shown;
}
