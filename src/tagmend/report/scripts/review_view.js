// The review: one question at a time, always in the same place. A card changes only when its
// reader acts, whatever happens to the ranking meanwhile.

import { goalResult } from "./account.js";
import { addressOf, connectFilters, currentAddress, showFilters } from "./address.js";
import { drawDecided, drawDefinitions, drawQuestion, drawRow, drawTags, inWords } from "./card.js";
import { byId, counted, element, fill, formById, onClick, page } from "./dom.js";
import { reviewer } from "./http_store.js";
import { changeInTurn, isBusy, latest, store, unlessBusy } from "./session.js";
import { pickTag } from "./tag_picker.js";
import { currentTags, decidedOn, hasTag, rowName } from "./tags.js";
import { drawTickList, listedLabels, TICK_KEYS } from "./tick_list.js";

/** @import { Card, Cell, Change, Filters, Step } from "./types.d.ts" */

/** @type {Card | null} */
let card = null;
/** What is asked about it: one suggestion, both halves of a replacement, or nothing. @type {Change[]} */
let asked = [];
/** How the reader has chosen to see this card. */
let choices = { apart: false, whole: false, passed: new Set() };
/** On a card with a list to tick, which labels are ticked. @type {Map<string, boolean> | null} */
let ticks = null;
/** @type {Cell[]} */
let skipped = [];
/** Skipped cells that the reader has asked to see again. @type {Cell[]} */
let returning = [];
/** @type {number | null} */
let previousRow = null;
/** @type {string | undefined} */
let shownGoal;

/** A row that was opened by itself stays on the page when it is decided. */
const isQueue = () => currentAddress().view === "review";

/** @param {Card} shown */
function nextQuestion(shown) {
  const open = shown.changes.filter(
    ({ label }) => !decidedOn(shown, label) && !choices.passed.has(label),
  );
  const half = choices.apart ? undefined : open.find(({ label }) => label === open[0].other_half);
  return half ? [open[0], half].sort((a, b) => b.action.localeCompare(a.action)) : open.slice(0, 1);
}

function draw() {
  byId("card").hidden = !card;
  byId("end").hidden = Boolean(card);
  byId("previous-row").hidden = previousRow === null || !isQueue();
  byId("skipped").hidden = !skipped.length || !isQueue();
  fill(byId("skipped"), `Go back to ${counted(skipped.length, "skipped suggestion")}`);
  asked = card && !ticks ? nextQuestion(card) : [];
  if (!card) return;
  const hasQuestion = Boolean(ticks) || asked.length > 0;
  byId("answers").hidden = !hasQuestion;
  byId("go-on").hidden = hasQuestion || !isQueue();
  byId("confirm-row").hidden = !ticks;
  for (const id of ["accept", "reject"]) byId(id).hidden = Boolean(ticks);
  drawQuestion(asked);
  if (ticks) drawTickList(card, ticks, toggleTick);
  const shown = ticks ? card.changes.filter(({ label }) => ticks?.get(label)) : asked;
  drawDefinitions(ticks ? card.changes : asked);
  drawTags(card, toggleTag);
  drawDecided(card, reviewer.name, takeBack);
  drawRow(card, shown, choices.whole ? null : showWholeText);
}

/** @param {Card | null} next */
function show(next) {
  if (card && card.row !== next?.row) previousRow = card.row;
  card = next;
  choices = { apart: false, whole: false, passed: new Set() };
  ticks = next?.ticked ? new Map(next.ticked.map((label) => [label, true])) : null;
  draw();
  // The new question must be in sight. If it is, the page stays as the reader has scrolled it.
  scrollBy(0, Math.min(byId("card").getBoundingClientRect().top, 0));
}

async function showNext() {
  const { filters } = currentAddress();
  if (returning.length) {
    const { row } = returning[0];
    const labels = returning.filter((cell) => cell.row === row).map(({ label }) => label);
    const again = await store.card(row, labels, filters.goal);
    returning = returning.filter((cell) => cell.row !== row);
    return show(again);
  }
  const next = await store.next(filters, skipped);
  if (!next) await explainEnd(filters);
  show(next);
}

/** @param {Filters} filters */
async function explainEnd({ goal, label, action }) {
  const { account, is_waiting } = await store.status();
  const result = account && goalResult(account, goal);
  let lines = ["Every suggestion is decided."];
  if (result) lines = result;
  else if (is_waiting) lines = ["Other reviewers are looking at what is left."];
  else if (skipped.length) lines = ["Only the questions that you skipped are left."];
  else if (label || action) lines = ["No suggestion is left that passes these filters."];
  else if (goal) lines = ["There is nothing left to ask for this goal."];
  else if (account?.untagged.are_apart && account.untagged.rows) {
    lines = ["Every suggestion on the tagged rows is decided."];
  }
  const [heading, ...details] = lines;
  byId("look-again").hidden = Boolean(result) || !is_waiting;
  byId("find-errors").hidden = !goal;
  fill(byId("end-text"), heading);
  fill(
    byId("end-detail"),
    details.map((line) => element("p", {}, line)),
  );
}

async function goOn() {
  // Drawn first, so that a saved answer shows even if no further card can be fetched.
  if (card && (nextQuestion(card).length || !isQueue())) return draw();
  await showNext().catch((error) => {
    draw();
    throw error;
  });
}

/** A key must not decide a question that is scrolled out of sight, so it first brings it back. */
function isQuestionInSight() {
  const { top } = byId("question").getBoundingClientRect();
  if (top >= 0 && top < innerHeight) return true;
  byId("question").scrollIntoView({ block: "center" });
  return false;
}

/** @param {boolean} accepted */
function answer(accepted) {
  unlessBusy(async () => {
    if (!card || !asked.length) return;
    const { row, copies } = card;
    const change = inWords(asked, ({ label }) => label).join(" ");
    card.decided = await store.decide({
      kind: "answer",
      summary: `${accepted ? "Accepted" : "Rejected"}: ${change} (${rowName(card)})`,
      answers: asked.map(({ label, action }) => ({
        row,
        label,
        has_tag: (action === "add") === accepted,
        with_copies: copies > 0,
      })),
    });
    await goOn();
  });
}

function confirmRow() {
  unlessBusy(async () => {
    if (!card || !ticks) return;
    const { row, copies, changes } = card;
    const answers = listedLabels(card, ticks).map((label) => ({
      row,
      label,
      has_tag: Boolean(ticks?.get(label)),
      with_copies: copies > 0,
      is_typed: !changes.some((change) => change.label === label),
    }));
    const tags = answers.filter((one) => one.has_tag).map((one) => one.label);
    const summary = `Confirmed: ${tags.join(", ") || "no tags"} (${rowName(card)})`;
    card.decided = await store.decide({ kind: "answer", summary, answers });
    ticks = null;
    await goOn();
  });
}

/** @param {string} label */
function toggleTick(label) {
  if (!ticks || isBusy()) return false;
  ticks.set(label, !ticks.get(label));
  draw();
  return true;
}

/** @param {number} place */
function toggleTickAt(place) {
  const label = card && ticks && listedLabels(card, ticks)[place];
  if (label) toggleTick(label);
}

function skip() {
  unlessBusy(async () => {
    if (!card) return;
    for (const { label } of ticks ? card.changes : asked) {
      choices.passed.add(label);
      if (isQueue()) skipped.push({ row: card.row, label });
    }
    ticks = null;
    await goOn();
  });
}

/**
 * Edits a row, which need no longer be the one on the screen.
 * @type {(edited: Card, label: string, has_tag: boolean | null) => Promise<void>}
 */
async function editTag(edited, label, has_tag) {
  const verb = has_tag === null ? "Took back the answer on" : has_tag ? "Added" : "Removed";
  const isAsked = edited === card && has_tag !== null && asked.some((one) => one.label === label);
  const decided = await store.decide({
    kind: isAsked ? "answer" : "edit",
    summary: `${verb} ${label} (${rowName(edited)})`,
    answers: [{ row: edited.row, label, has_tag, with_copies: edited.copies > 0 }],
  });
  if (card?.row === edited.row) card.decided = decided;
  draw();
  byId("card").focus({ preventScroll: true });
}

/** @type {(edited: Card, label: string, wanted: boolean) => Promise<void>} */
function setTag(edited, label, wanted) {
  // Reversing one's own edit leaves no answer behind, so a mistyped tag vanishes.
  const isOwn = decidedOn(edited, label)?.by.every((name) => name === reviewer.name);
  const isSuggested = edited.changes.some((change) => change.label === label);
  const isReversal = isOwn && !isSuggested && wanted === edited.tags.includes(label);
  return editTag(edited, label, isReversal ? null : wanted);
}

/** @param {string} label */
function toggleTag(label) {
  unlessBusy(() => (card ? setTag(card, label, !hasTag(card, label)) : undefined));
}

/** @param {string} label */
function takeBack(label) {
  unlessBusy(() => (card ? editTag(card, label, null) : undefined));
}

/** It opens even while the page is busy, or the tag's letters would be taken for commands. */
function openTagPicker() {
  if (!card) return;
  const edited = card;
  const list = ticks;
  const tags = list ? [...list.keys()].filter((label) => list.get(label)) : currentTags(edited);
  pickTag(rowName(edited), tags, latest.labels, (label, wanted) =>
    changeInTurn(async () => {
      if (!list || list !== ticks) return setTag(edited, label, wanted);
      list.set(label, wanted);
      draw();
    }),
  );
}

/** @param {"apart" | "whole"} choice */
function choose(choice) {
  unlessBusy(() => {
    choices[choice] = true;
    draw();
  });
}
const showWholeText = () => choose("whole");

function showPreviousRow() {
  unlessBusy(async () => {
    if (previousRow !== null && isQueue()) show(await store.card(previousRow, []));
  });
}

/**
 * Shows the row of a step that was undone, with its question.
 * @param {Step} step
 */
export async function showUndone({ kind, answers }) {
  const isOfOneRow = answers.length > 0 && (kind === "answer" || kind === "edit");
  const row = isOfOneRow && isQueue() ? answers[0].row : card?.row;
  if (row === undefined) return showNext();
  const isAsked = kind === "answer" && row === answers[0]?.row;
  const { goal } = currentAddress().filters;
  const fresh = await store.card(row, isAsked ? answers.map(({ label }) => label) : [], goal);
  if (isAsked || row !== card?.row) return show(fresh);
  card.decided = fresh.decided;
  draw();
}

/** @param {Filters} filters */
export async function showReview(filters) {
  const form = formById("review-filters");
  showFilters(form, filters);
  // A sample that leaves out some labels would not speak for the data.
  form.hidden = Boolean(filters.goal || page.report?.is_sample);
  for (const link of byId("goals").querySelectorAll("a")) {
    link.ariaCurrent = String(link.hash === addressOf("review", { goal: filters.goal }));
  }
  for (const note of byId("review-view").querySelectorAll("p[data-goal]")) {
    note.toggleAttribute("hidden", note.getAttribute("data-goal") !== filters.goal);
  }
  if (filters.goal !== shownGoal) skipped = [];
  shownGoal = filters.goal;
  returning = [];
  byId("queue-tools").hidden = false;
  byId("row-tools").hidden = true;
  await showNext();
}

/** @param {Filters} filters */
export async function showRow({ n }) {
  byId("queue-tools").hidden = true;
  byId("row-tools").hidden = false;
  card = null;
  draw();
  byId("end").hidden = true;
  show(await store.card(Number(n), []));
}

/** @type {Record<string, () => unknown>} */
export const REVIEW_KEYS = {
  ...Object.fromEntries(TICK_KEYS.map((key, n) => [key, () => toggleTickAt(n)])),
  a: () => card && isQuestionInSight() && (ticks ? confirmRow() : answer(true)),
  r: () => card && isQuestionInSight() && answer(false),
  s: skip,
  t: openTagPicker,
  d: () => choose("apart"),
  w: showWholeText,
  b: showPreviousRow,
  escape: () => isQueue() || history.back(),
};

export function connectReview() {
  connectFilters(formById("review-filters"), byId("card"));
  onClick(byId("accept"), () => answer(true));
  onClick(byId("reject"), () => answer(false));
  onClick(byId("confirm-row"), confirmRow);
  onClick(byId("skip"), skip);
  onClick(byId("go-on"), skip);
  onClick(byId("apart"), REVIEW_KEYS.d);
  onClick(byId("edit-tags"), openTagPicker);
  onClick(byId("previous-row"), showPreviousRow);
  onClick(byId("look-again"), () => unlessBusy(showNext));
  onClick(byId("back"), () => history.back());
  onClick(byId("skipped"), () =>
    unlessBusy(async () => {
      returning.push(...skipped);
      skipped = [];
      await showNext();
    }),
  );
}
