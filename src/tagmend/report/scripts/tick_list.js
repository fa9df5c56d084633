// The question on a row that nobody has tagged yet: which of its likely tags it has.

import { byId, element, fill, keyHint, percent } from "./dom.js";
import { evidenceNodes } from "./evidence.js";
import { tagChip } from "./tags.js";

/** @import { Card, Change } from "./types.d.ts" */

export const TICK_KEYS = [..."123456789"];

/**
 * The suggested labels, and then any that the reader has typed.
 * @type {(card: Card, ticks: Map<string, boolean>) => string[]}
 */
export const listedLabels = (card, ticks) => [
  ...new Set([...card.changes.map(({ label }) => label), ...ticks.keys()]),
];

/** @param {Change} change */
const opinionLines = ({ label, evidence }) =>
  evidence
    .filter((one) => one.kind === "reader" && one.reason)
    .map((one) => element("p", { class: "tags muted" }, tagChip(label), evidenceNodes(one, true)));

/**
 * @param {Card} card
 * @param {Map<string, boolean>} ticks
 * @param {(label: string) => boolean} toggle Says whether it did so.
 */
export function drawTickList(card, ticks, toggle) {
  const list = byId("reasons");
  const focused = [...list.querySelectorAll("input")].findIndex((box) => box.matches(":focus"));
  const lines = listedLabels(card, ticks).map((label, n) => {
    const change = card.changes.find((one) => one.label === label);
    const box = element("input", { type: "checkbox", ...(ticks.get(label) && { checked: "" }) });
    box.onclick = (event) => {
      if (!toggle(label)) event.preventDefault();
    };
    return element(
      "label",
      { class: "tick-line" },
      box,
      tagChip(label, ticks.get(label) ? "add" : ""),
      change && element("span", { class: "muted" }, percent(change.probability)),
      n < TICK_KEYS.length && keyHint(TICK_KEYS[n]),
    );
  });
  fill(byId("question"), "Which tags does this row have?");
  const named = { class: "ticks", role: "group", "aria-labelledby": "question" };
  fill(list, element("div", named, lines), card.changes.flatMap(opinionLines));
  list.querySelectorAll("input")[focused]?.focus();
}
