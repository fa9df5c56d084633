// One tag: renaming, merging and retiring it, and the rows that should lose or gain it.

import { addressOf } from "./address.js";
import {
  button,
  byId,
  counted,
  element,
  fill,
  formById,
  inputById,
  muted,
  number,
  onClick,
  percent,
} from "./dom.js";
import { act, ask } from "./http_store.js";
import { latest, store, unlessBusy } from "./session.js";
import { DEFINITIONS, excerptNodes } from "./tags.js";

/** @import { OneTag, RowToTick } from "./tags_types.d.ts" */

const MOST_NAMES_OFFERED = 50;
const MOST_NESTED_NAMED = 3;

/** @type {OneTag} */
let openTag = { name: "", state: "gone" };
/** @type {{ box: HTMLInputElement, row: number, has_tag: boolean }[]} */
let rowBoxes = [];

/** @param {OneTag} tag */
function tagFacts({ name, state, rows = 0, spellings = [] }) {
  if (state === "gone")
    return "No row has this tag. If you have just retired it, Undo restores it.";
  if (state === "proposed") return "No row has this tag yet. The model proposes it for these rows.";
  const spelt = spellings.map(([spelling, n]) => `“${spelling}” (${number(n)})`).join(", ");
  return [
    `${counted(rows, "row")}${spellings.length > 1 ? `, spelt ${spelt}` : ""}.`,
    state === "undefined" ? "The definitions lack it, so it is never suggested." : "",
    DEFINITIONS.get(name) ?? "",
  ].join(" ");
}

/** The button says whether the typed name makes a merge, and the field offers tags to merge into. */
function followTypedName() {
  const typed = inputById("new-name").value.trim().toLowerCase();
  const others = openTag.others ?? [];
  const target = others.find(([name]) => name.toLowerCase() === typed);
  fill(byId("rename"), target ? `Merge into it (${counted(target[1], "row")})` : "Rename");
  const offered = others.filter(([name]) => name.toLowerCase().includes(typed));
  const options = offered.slice(0, MOST_NAMES_OFFERED).map(([name]) => new Option("", name));
  fill(byId("other-tags"), options);
}

function showTickedChanges() {
  const ticked = rowBoxes.filter(({ box }) => box.checked);
  const added = ticked.filter(({ has_tag }) => has_tag).length;
  const removed = ticked.length - added;
  const parts = [
    removed && `remove it from ${counted(removed, "row")}`,
    added && `add it to ${counted(added, "row")}`,
  ];
  const words = parts.filter(Boolean).join(" and ");
  fill(byId("apply-ticks"), words.charAt(0).toUpperCase() + words.slice(1));
  byId("tick-bar").hidden = !ticked.length;
}

/** @type {(title: string, rows: RowToTick[], has_tag: boolean) => HTMLElement | 0} */
function listToTick(title, rows, has_tag) {
  /** @type {HTMLInputElement[]} */
  const boxes = [];
  const lines = rows.map((row) => {
    const box = /** @type {HTMLInputElement} */ (element("input", { type: "checkbox" }));
    boxes.push(box);
    rowBoxes.push({ box, row: row.row, has_tag });
    const chance = row.probability !== null && muted(percent(row.probability));
    return element(
      "li",
      {},
      element("label", {}, box, element("div", {}, excerptNodes(row, [openTag.name]))),
      element("a", { href: `#row?n=${row.row}` }, chance, "Open"),
    );
  });
  const tickAll = () => {
    const isTicked = !boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = isTicked;
    showTickedChanges();
  };
  const hint = muted(has_tag ? "Tick to add it" : "Tick to remove it");
  return (
    rows.length &&
    element(
      "section",
      {},
      element(
        "div",
        { class: "listing" },
        element("h2", {}, `${title} `, hint),
        button({ class: "link" }, tickAll, "Tick all or none"),
      ),
      element("ul", { class: "rows to-tick" }, lines),
    )
  );
}

/** @param {string} name */
export async function showOneTag(name) {
  const isSame = name === openTag.name && !byId("tags-one").hidden;
  openTag = await ask("tag", { tag: name });
  // A tag that was merged leads to what it has become.
  const hasMoved = openTag.name !== name && location.hash === addressOf("tags", { tag: name });
  if (hasMoved) history.replaceState(null, "", addressOf("tags", { tag: openTag.name }));
  fill(byId("tag-name"), element("bdi", {}, openTag.name));
  fill(byId("tag-facts"), tagFacts(openTag));
  byId("rename-form").hidden = !openTag.others;
  inputById("new-name").value = openTag.name;
  followTypedName();
  const nested = openTag.nested ?? [];
  const named = nested.slice(0, MOST_NESTED_NAMED).join(", ");
  const more = nested.length > MOST_NESTED_NAMED ? ", …" : "";
  fill(byId("nested-tags"), `Also the ${counted(nested.length, "tag")} under it: ${named}${more}`);
  byId("nested-choice").hidden = !nested.length;
  inputById("with-nested").checked = false;

  rowBoxes = [];
  showTickedChanges();
  fill(byId("tag-rows"), element("p", { class: "lead muted" }, "Ranking its rows…"));
  byId("tags-all").hidden = true;
  byId("tags-one").hidden = false;
  if (!isSame) scrollTo(0, 0);
  byId("tag-name").focus({ preventScroll: true });
  /** @type {{ misfits: RowToTick[], lacking: RowToTick[] }} */
  const { misfits, lacking } =
    openTag.state === "gone"
      ? { misfits: [], lacking: [] }
      : await ask("tag_rows", { tag: openTag.name });
  const lists = [
    listToTick("Rows that fit it least", misfits, false),
    listToTick("Rows that seem to lack it", lacking, true),
  ];
  // The list with the likeliest change comes first.
  if ((lacking[0]?.probability ?? 0) > (misfits[0]?.probability ?? 0)) lists.reverse();
  fill(byId("tag-rows"), lists);
}

function applyTicks() {
  unlessBusy(async () => {
    const label = openTag.name;
    const ticked = rowBoxes.filter(({ box }) => box.checked);
    const answers = ticked.map(({ row, has_tag }) => ({ row, label, has_tag }));
    const summary = `Changed “${label}” in ${counted(answers.length, "row")}`;
    await store.decide({ kind: "bulk", summary, answers });
    await latest.redraw();
  });
}

/**
 * The list comes next, since ranking the rows of a changed tag takes a new fit.
 * @type {(operation: string, values?: { to?: string }) => void}
 */
function changeOpenTag(operation, values = {}) {
  unlessBusy(async () => {
    const with_nested = inputById("with-nested").checked;
    await act(operation, { tag: openTag.name, with_nested, ...values });
    // A search for the old name would now find nothing.
    const list = new URLSearchParams(byId("all-tags").getAttribute("href")?.split("?")[1]);
    if (list.has("search")) list.set("search", values.to ?? "");
    location.hash = addressOf("tags", Object.fromEntries(list));
  });
}

export function connectOneTag() {
  inputById("new-name").oninput = followTypedName;
  inputById("new-name").onfocus = () => inputById("new-name").select();
  formById("rename-form").onsubmit = (event) => {
    event.preventDefault();
    changeOpenTag("rename", { to: inputById("new-name").value });
  };
  onClick(byId("retire"), () => changeOpenTag("retire"));
  byId("tag-rows").onchange = showTickedChanges;
  onClick(byId("apply-ticks"), applyTicks);
}
