// The page for tags in a live review: the groups to settle, and the list of all tags.

import { addressOf, connectFilters, currentAddress, showFilters } from "./address.js";
import {
  byId,
  counted,
  dialogById,
  element,
  fill,
  formById,
  inputById,
  muted,
  number,
  onClick,
} from "./dom.js";
import { act, ask } from "./http_store.js";
import { connectOneTag, showOneTag } from "./one_tag.js";
import { inTurn, latest, unlessBusy } from "./session.js";
import { connectGroups, GROUP_KEYS, showGroup, skippedGroups } from "./tag_groups.js";
import { tagChip } from "./tags.js";

/** @import { Filters } from "./types.d.ts" */
/** @import { AllTags, ListedTag, RareTags } from "./tags_types.d.ts" */

const TAGS_AT_ONCE = 200;
let tagsShown = TAGS_AT_ONCE;
let isRankingBehind = false;

/** @type {Record<string, () => unknown>} */
export const TAGS_KEYS = {
  ...GROUP_KEYS,
  "/": () => {
    if (byId("tags-all").hidden) byId("all-tags").click();
    else inputById("tag-search").select();
    inputById("tag-search").focus();
  },
  escape: () => byId("tags-one").hidden || byId("all-tags").click(),
};

/** @param {ListedTag} tag */
function tagLink({ name, rows, is_undefined }) {
  const title = element("bdi", {}, name, is_undefined && element("small", {}, "not defined"));
  const link = element("a", { href: addressOf("tags", { tag: name }) }, title, muted(number(rows)));
  return element("li", {}, link);
}

/** @param {Filters} filters */
export async function showTags(filters) {
  if (filters.tag) return showOneTag(filters.tag);
  /** @type {AllTags} */
  const all = await ask("tags", { filters, limit: tagsShown, skipped: [...skippedGroups] });
  byId("tags-one").hidden = true;
  byId("tags-part").hidden = all.is_whole;
  byId("tags-all").hidden = !all.is_whole;
  if (!all.is_whole) return;
  byId("all-tags").setAttribute("href", addressOf("tags", filters));
  // The newest address, since the reader may have typed on meanwhile.
  if (currentAddress().view === "tags") {
    showFilters(formById("tag-filters"), currentAddress().filters);
  }
  showGroup(all);
  isRankingBehind = all.needs_fit;
  byId("proposed-tags").hidden = !all.proposed.length;
  fill(byId("proposed-list"), all.proposed.map(tagLink));
  fill(
    byId("tags-title"),
    all.found < all.total && `${number(all.found)} of `,
    `${counted(all.total, "tag")} `,
    all.found === all.total && all.used_once && muted(`${number(all.used_once)} used once`),
  );
  fill(byId("tag-list"), all.tags.map(tagLink));
  byId("more-tags").hidden = all.tags.length === all.found;
}

async function showRareTags() {
  const below = Math.trunc(inputById("rare-below").valueAsNumber) || 0;
  /** @type {RareTags} */
  const { total, tags, emptied } = await ask("rare_tags", { below });
  const [recommended] = latest.status?.groups_to_settle ?? [0];
  fill(
    byId("rare-consequence"),
    total ? "No row keeps them, now or later. Undo takes the step back. " : "No tag is that rare. ",
    emptied && element("b", {}, `${counted(emptied, "row")} will be left without any tag. `),
    total && recommended && "Settle the groups first: a rare tag may be a common one, misspelt.",
  );
  const rest = total > tags.length && muted(`and ${number(total - tags.length)} more`);
  fill(byId("rare-names"), [...tags.map((tag) => tagChip(tag)), rest]);
  fill(byId("retire-them"), `Retire ${counted(total, "tag")}`).toggleAttribute("disabled", !total);
  onClick(byId("retire-them"), () =>
    unlessBusy(async () => {
      dialogById("rare-dialog").close();
      await act("retire_rare", { below });
      await latest.redraw();
    }),
  );
}

/** A view of the rows may have to wait for the fit to the changed tags, and then says so. */
function noteTheWait() {
  if (!isRankingBehind || currentAddress().view === "tags") return;
  isRankingBehind = false;
  byId("refit-note").hidden = false;
  inTurn(() => void byId("refit-note").toggleAttribute("hidden", true));
}

export function connectTags() {
  document.body.append(byId("refit-note")); // It shows over the other views.
  addEventListener("hashchange", noteTheWait);
  connectFilters(formById("tag-filters"), byId("tag-list"));
  connectGroups();
  connectOneTag();
  onClick(byId("more-tags"), () => {
    tagsShown *= 3;
    inTurn(latest.redraw);
  });
  onClick(byId("retire-rare"), () =>
    inTurn(async () => {
      await showRareTags();
      dialogById("rare-dialog").showModal();
    }),
  );
  inputById("rare-below").oninput = () => inTurn(showRareTags);
}
