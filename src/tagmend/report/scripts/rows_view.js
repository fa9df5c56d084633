// The list in which any row is found, and in which many suggestions are accepted at once.

import { addressOf, connectFilters, currentAddress, showFilters } from "./address.js";
import {
  byId,
  counted,
  dialogById,
  element,
  fill,
  formById,
  number,
  onClick,
  page,
  percent,
} from "./dom.js";
import { inTurn, store, unlessBusy } from "./session.js";
import { rowLink } from "./tags.js";

/** @import { Acceptable, Filters } from "./types.d.ts" */

export const ROWS_AT_ONCE = 50;
/** A list keeps its length while one of its rows is open. */
let listed = { address: "", limit: ROWS_AT_ONCE };

/**
 * The menu has one value for the probability, such as "0.9-" or "-0.5". A store takes both ends.
 * @param {Filters} filters
 */
function withRange({ probability = "-", ...rest }) {
  const [above, up_to] = probability.split("-");
  return { ...rest, above, up_to };
}

/** @param {Filters} filters */
export async function showRows(filters, more = false) {
  const address = addressOf("rows", filters);
  const limit = (address === listed.address ? listed.limit : ROWS_AT_ONCE) * (more ? 2 : 1);
  listed = { address, limit };
  const { total, open, rows } = await store.find(withRange(filters), limit);
  // The newest address, since the reader may have typed on meanwhile.
  if (currentAddress().view === "rows")
    showFilters(formById("row-filters"), currentAddress().filters);
  const suggestions = open ? `, with ${counted(open, "undecided suggestion")}` : "";
  fill(
    byId("showing"),
    total ? counted(total, "row") + suggestions : "No row passes these filters.",
  );
  fill(byId("found"), rows.map(rowLink));
  byId("clear").hidden = !Object.keys(filters).length;
  byId("accept-all").hidden = !open || Boolean(page.report?.is_sample);
  byId("more-rows").hidden = rows.length === total;
  onClick(byId("more-rows"), () => inTurn(() => showRows(filters, true)));
}

/**
 * Half of a replacement is not what was suggested, so it is accepted only with the other half.
 * @param {Acceptable[]} passing
 */
function withoutLoneHalves(passing) {
  const cells = new Set(passing.map(({ row, label }) => `${row} ${label}`));
  return passing.filter(({ row, other_half }) => !other_half || cells.has(`${row} ${other_half}`));
}

/** @param {Acceptable[]} changes */
const withCopies = (changes) => changes.reduce((sum, { copies = 0 }) => sum + 1 + copies, 0);

/** @param {Acceptable[]} changes */
function countEmptiedRows(changes) {
  const tagsLeft = new Map(changes.map(({ row, row_tags }) => [row, row_tags]));
  for (const { row, has_tag } of changes) {
    tagsLeft.set(row, (tagsLeft.get(row) ?? 0) + (has_tag ? 1 : -1));
  }
  const oneOfEachRow = new Map(changes.map((change) => [change.row, change]));
  return withCopies([...oneOfEachRow.values()].filter(({ row }) => !tagsLeft.get(row)));
}

/** Exactly the suggestions that the dialog describes are accepted, however they are ranked by then. */
async function askToAcceptAll() {
  const { filters } = currentAddress();
  const passing = await store.acceptable(withRange(filters));
  if (!passing.length) return showRows(filters);
  const open = withoutLoneHalves(passing);
  const halves = passing.length - open.length;
  if (!open.length) {
    throw new Error("Each of these is half of a replacement. Open the rows to decide both halves.");
  }
  const emptied = countEmptiedRows(open);
  const added = withCopies(open.filter((one) => one.has_tag));
  const unsafe = open.filter((one) => !one.auto).length;
  const lowest = open.reduce((least, one) => Math.min(least, one.probability), 1);
  const { above, up_to } = withRange(filters);
  const which = [
    counted(open.length, "suggestion"),
    filters.label ? `for “${filters.label}”` : "for any label",
    above
      ? `above ${percent(Number(above))}`
      : up_to
        ? `at ${percent(Number(up_to))} or below`
        : "at any probability",
    filters.show === "untagged" ? "on rows without tags" : "",
    filters.search ? `in rows with “${filters.search}”` : "",
  ];
  const described = which.filter(Boolean).join(" ");
  fill(byId("confirm-question"), `Accept ${described}?`);
  fill(
    byId("confirm-consequence"),
    `This adds ${counted(added, "tag")} and removes ${number(withCopies(open) - added)}. `,
    `The least likely change is at ${percent(lowest)}. `,
    emptied && element("b", {}, `${counted(emptied, "row")} will be left without any tag. `),
    halves &&
      `It leaves out ${counted(halves, "suggestion")} whose replacement's other half doesn't pass ` +
        "the filters. ",
    unsafe &&
      element("b", {}, `tagmend would not apply ${number(unsafe)} of them without a look. `),
    "What was rejected stays rejected, and Undo takes it all back.",
  );
  onClick(byId("confirmed"), () =>
    unlessBusy(async () => {
      dialogById("confirm").close();
      const answers = open.map(({ row, label, has_tag, copies = 0 }) => ({
        row,
        label,
        has_tag,
        with_copies: copies > 0,
      }));
      await store.decide({ kind: "bulk", summary: `Accepted ${described}`, answers });
      await showRows(filters);
    }),
  );
  dialogById("confirm").showModal();
}

export function connectRows() {
  connectFilters(formById("row-filters"), byId("found"));
  onClick(byId("accept-all"), () => unlessBusy(askToAcceptAll));
}
