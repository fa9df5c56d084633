// A row's tags as the answers leave them, and how a row is shown in brief.

import { element, muted, page, percent } from "./dom.js";
import { pictureNode } from "./picture.js";

/** @import { Decided, BriefRow, ListedRow } from "./types.d.ts" */
/** @typedef {{ tags: string[], decided: Decided[] }} Tagged */

export const VERBS = { add: "Add", remove: "Remove" };
export const DEFINITIONS = new Map(page.definitions);

/** @param {{ id: string, row: number }} row */
export const rowName = ({ id, row }) => (id === String(row) ? `Row ${row}` : id);
/** @param {string} label */
export function tagChip(label, kind = "") {
  const title = DEFINITIONS.get(label);
  return element("bdi", { class: `tag ${kind}`, ...(title && { title }) }, label);
}

/** @type {(row: Tagged, label: string) => Decided | undefined} */
export const decidedOn = (row, label) => row.decided.find((one) => one.label === label);
/** @type {(row: Tagged, label: string) => boolean} */
export const hasTag = (row, label) => decidedOn(row, label)?.has_tag ?? row.tags.includes(label);

/**
 * Whether the row had the tag when it was decided. The data may have been mended since.
 * @type {(row: Tagged, label: string) => boolean}
 */
export const hadTag = (row, label) => decidedOn(row, label)?.had_tag ?? row.tags.includes(label);

/**
 * The given tags, and then those that were added or removed.
 * @param {Tagged} row
 */
export function labelsOn(row) {
  const changed = row.decided.filter((one) => one.has_tag || (one.had_tag && one.has_tag !== null));
  return [...new Set([...row.tags, ...changed.map((one) => one.label)])];
}

/** @param {Tagged} row */
export const currentTags = (row) => labelsOn(row).filter((label) => hasTag(row, label));

/**
 * A tag that shows, not by colour alone, whether it was added or removed.
 * @param {Tagged} row
 * @param {string} label
 */
export function stateChip(row, label, kind = "") {
  const basis = decidedOn(row, label)?.basis;
  const note = basis && element("small", { class: "basis-note" }, basis);
  if (!hasTag(row, label)) return element("del", {}, tagChip(label, "remove"), note);
  if (hadTag(row, label)) return tagChip(label, kind);
  return element("ins", {}, tagChip(label, "add"), note);
}

/**
 * @param {BriefRow} row
 * @param {string[]} marked The labels to make stand out.
 */
export function excerptNodes(row, marked = []) {
  const chips = labelsOn(row).map((l) => stateChip(row, l, marked.includes(l) ? "same" : ""));
  const nodes = [
    row.text && element("p", { class: "excerpt", dir: "auto" }, row.text),
    element(
      "p",
      { class: "tags" },
      muted(element("bdi", {}, rowName(row))),
      chips.length ? chips : tagChip("no tags", "none"),
      row.row < 0 && muted("as it was when it was answered"),
    ),
  ];
  if (!row.picture) return nodes;
  const picture = pictureNode(row, "small");
  return [element("div", { class: "pictured" }, picture, element("div", {}, nodes))];
}

/**
 * A line of a list, which opens the row.
 * @param {BriefRow | ListedRow} row
 */
export function rowLink(row) {
  const suggested = ("changes" in row ? row.changes : []).map(({ action, label, probability }) =>
    element("span", { class: "tags" }, VERBS[action], tagChip(label, action), percent(probability)),
  );
  const link = element(
    "a",
    // A live review has no card for a row that the data has lost.
    row.row >= 0 || page.report ? { href: `#row?n=${row.row}` } : {},
    element("div", {}, excerptNodes(row)),
    suggested.length && element("p", { class: "suggested muted" }, suggested),
  );
  return element("li", {}, link);
}
