// Finds the offline report's rows. server/review/finding.py does so for a live review, and
// tests/server/test_both_stores.py holds the two to the same rules.

import { fold } from "./highlight.js";
import { currentTags, decidedOn, hasTag, labelsOn } from "./tags.js";

/** @import { Change, Decided, Filters, ReportRow } from "./types.d.ts" */

/** @type {Map<ReportRow, string>} */
const searchable = new Map();

/** @type {(change: Change, filters: Filters) => boolean} */
const passes = (change, { label, action, above, up_to }) =>
  (!label || change.label === label) &&
  (!action || change.action === action) &&
  (!above || change.probability > Number(above)) &&
  (!up_to || change.probability <= Number(up_to));

/** @type {(decided: Decided, filters: Filters) => boolean} */
const wasDecidedSo = ({ label, has_tag, had_tag }, filters) =>
  (has_tag === had_tag ? "reject" : "accept") === filters.show &&
  (!filters.label || label === filters.label) &&
  (!filters.action || had_tag === (filters.action === "remove"));

/** @type {(row: ReportRow, filters: Filters) => ReportRow["changes"]} */
export const openChanges = (row, filters) =>
  row.changes.filter((change) => passes(change, filters) && !decidedOn(row, change.label));

/** @type {(row: ReportRow, words: string[]) => boolean} */
function hasWords(row, words) {
  if (!words.length) return true;
  if (!searchable.has(row)) {
    const texts = row.texts.map(({ value }) => value);
    searchable.set(row, fold([row.id, row.picture, ...texts].join("\n")));
  }
  const tags = fold(labelsOn(row).join("\n"));
  return words.every((word) => searchable.get(row)?.includes(word) || tags.includes(word));
}

/**
 * The rows that pass the filters, each with its open suggestions that do, in the order of the
 * audit's list.
 * @param {Iterable<ReportRow>} all
 * @param {Filters} filters
 */
export function findRows(all, filters) {
  const { search = "", label, action, above, up_to, show } = filters;
  const words = fold(search).split(/\s+/).filter(Boolean);
  const rows = [...all].filter(
    (row) => (row.row >= 0 || row.decided.length) && hasWords(row, words),
  );
  if (show === "accept" || show === "reject") {
    const decided = rows.filter((row) => row.decided.some((one) => wasDecidedSo(one, filters)));
    return decided.map((row) => ({ row, changes: [] }));
  }
  const needsSuggestion = show === "open" || action || above || up_to;
  const last = Number.MAX_SAFE_INTEGER;
  return rows
    .filter((row) => show !== "untagged" || !currentTags(row).length)
    .map((row) => ({ row, changes: openChanges(row, filters) }))
    .filter(
      ({ row, changes }) => changes.length || (!needsSuggestion && (!label || hasTag(row, label))),
    )
    .sort((a, b) => (a.changes[0]?.rank ?? last) - (b.changes[0]?.rank ?? last));
}
