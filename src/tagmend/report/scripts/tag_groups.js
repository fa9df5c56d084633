// The groups of tags that seem to be one: a card for each, and a list to merge many at once.

import {
  button,
  byId,
  counted,
  dialogById,
  element,
  fill,
  keyHint,
  muted,
  number,
  onClick,
} from "./dom.js";
import { act, ask } from "./http_store.js";
import { inTurn, latest, unlessBusy } from "./session.js";
import { rowName, tagChip } from "./tags.js";

/** @import { AllTags, GroupCard, RecommendedGroup, Spelling } from "./tags_types.d.ts" */

/** From the reason that most needs a look to that which needs it least. */
const GROUP_REASONS = {
  "similar rows": "They go to the same kind of rows, and never together",
  synonym: "They seem to mean the same",
  abbreviation: "One seems to be short for the other",
  typo: "One seems to be mistyped",
  "word order": "They have the same words",
  "word form": "They are forms of one word",
  "British and American": "They are British and American spellings",
  plural: "They are singular and plural",
  accents: "They differ in their accents",
  punctuation: "They differ in spaces or signs",
  case: "They differ only in case",
};
const MOST_NUMBER_KEYS = 9;

/** @type {Set<string>} */
export const skippedGroups = new Set();
/** @type {GroupCard | null} */
let shownGroup = null;

/** @type {(reason: string) => string} */
const reasonInWords = (reason) =>
  GROUP_REASONS[/** @type {keyof typeof GROUP_REASONS} */ (reason)] ?? reason;
const shownSpellings = () => shownGroup?.spellings.map(({ name }) => name) ?? [];

/** @type {(operation: string, values: object) => void} */
function changeTags(operation, values) {
  unlessBusy(async () => {
    await act(operation, values);
    await latest.redraw();
  });
}

/** A key must not settle a group that has been scrolled out of sight. */
function isGroupInSight() {
  const { top, bottom, height } = byId("group").getBoundingClientRect();
  return Boolean(shownGroup && height && bottom > innerHeight / 4 && top < innerHeight);
}

/** @param {number} position */
function keepSpelling(position) {
  const tags = shownSpellings();
  if (tags[position]) changeTags("merge", { groups: [{ keep: tags[position], tags }] });
}

/** @param {string[]} tags */
const tellApart = (tags) => changeTags("tell_apart", { tags, others: shownSpellings() });

function skipGroup() {
  unlessBusy(() => {
    if (shownGroup) skippedGroups.add(shownGroup.key);
    return latest.redraw();
  });
}

/** @type {Record<string, () => unknown>} */
export const GROUP_KEYS = {
  a: () => isGroupInSight() && keepSpelling(0),
  r: () => isGroupInSight() && tellApart(shownSpellings()),
  s: () => isGroupInSight() && skipGroup(),
};
for (let position = 0; position < MOST_NUMBER_KEYS; position++) {
  GROUP_KEYS[position + 1] = () => isGroupInSight() && keepSpelling(position);
}

/** @type {(spelling: Spelling, position: number) => HTMLElement} */
function spellingBox({ name, rows, examples }, position) {
  const links = examples.map((row) =>
    element("li", {}, element("a", { href: `#row?n=${row.row}` }, row.text || rowName(row))),
  );
  const labels = new Set(shownSpellings().map((tag) => tag.toLowerCase()));
  const keep = button(
    { class: "link", "aria-label": `Keep ${name}` },
    () => keepSpelling(position),
    "Keep this spelling",
    position < MOST_NUMBER_KEYS && keyHint(String(position + 1)),
  );
  const leaveOut = button(
    { class: "link", "aria-label": `${name} is different` },
    () => tellApart([name]),
    "This one is different",
  );
  return element(
    "li",
    {},
    element("h4", {}, element("bdi", {}, name), muted(counted(rows, "row"))),
    element("ul", { class: "examples", dir: "auto" }, links),
    element("div", { class: "choices" }, keep, labels.size > 2 && leaveOut),
  );
}

/** @param {AllTags} tags */
export function showGroup({ group, recommended, doubtful }) {
  shownGroup = group;
  const left = recommended + doubtful;
  fill(
    byId("groups-title"),
    left ? `${counted(left, "group")} to settle ` : "No tags look like one",
    recommended && doubtful && muted(`${number(doubtful)} of them in doubt`),
  );
  byId("merge-all").hidden = recommended < 2;
  fill(byId("merge-all"), `Merge the ${number(recommended)} recommended…`);
  byId("to-rows").hidden = Boolean(group);
  byId("groups-skipped").hidden = Boolean(group) || !left;
  byId("group").hidden = !group;
  if (!group) return;
  const { reason, is_sure, spellings } = group;
  fill(byId("group-question"), is_sure ? "Are these one tag?" : "Could these be one tag?");
  const doubt = is_sure ? "" : ", but may well be different things";
  fill(byId("group-reason"), `${reasonInWords(reason)}${doubt}.`);
  fill(
    byId("group-names"),
    spellings.map(({ name }) => tagChip(name)),
  );
  fill(byId("spellings"), spellings.map(spellingBox));
  const keep = element("bdi", {}, `“${spellings[0].name}”`);
  fill(byId("group-merge"), element("span", {}, "Merge into ", keep), keyHint("A"));
}

/** @param {RecommendedGroup} group */
function groupToTick({ tags, rows }) {
  const [keep, ...others] = tags.map((tag, n) => `${tag} (${number(rows[n])})`);
  const box = element("input", { type: "checkbox", checked: true });
  const chips = [others.map((tag) => tagChip(tag)), muted("→"), tagChip(keep, "add")].flat();
  const label = element("label", { class: "tags" }, box, element("span", { class: "tags" }, chips));
  return { box: /** @type {HTMLInputElement} */ (box), line: element("li", {}, label) };
}

async function askToMergeAll() {
  /** @type {RecommendedGroup[]} */
  const groups = await ask("groups");
  const lines = groups.map((group) => ({ group, ...groupToTick(group) }));
  const sections = Object.keys(GROUP_REASONS).flatMap((reason) => {
    const some = lines.filter(({ group }) => group.reason === reason).map(({ line }) => line);
    const title = `${reasonInWords(reason)} (${number(some.length)})`;
    return some.length ? [element("li", {}, element("h3", {}, title)), ...some] : [];
  });
  const ticked = () => lines.filter(({ box }) => box.checked).map(({ group }) => group);
  const showCount = () => {
    fill(byId("merge-ticked"), `Merge ${counted(ticked().length, "group")}`);
    byId("merge-ticked").toggleAttribute("disabled", !ticked().length);
  };
  fill(byId("merge-list"), sections).onchange = showCount;
  showCount();
  onClick(byId("merge-ticked"), () =>
    unlessBusy(async () => {
      dialogById("merge-dialog").close();
      await act("merge", { groups: ticked().map(({ keep, tags }) => ({ keep, tags })) });
      await latest.redraw();
    }),
  );
  dialogById("merge-dialog").showModal();
  byId("merge-list").scrollTop = 0;
}

export function connectGroups() {
  onClick(byId("group-merge"), () => keepSpelling(0));
  onClick(byId("group-apart"), () => tellApart(shownSpellings()));
  onClick(byId("group-skip"), skipGroup);
  onClick(byId("merge-all"), () => inTurn(askToMergeAll));
  onClick(byId("unskip"), () => {
    skippedGroups.clear();
    inTurn(latest.redraw);
  });
}
