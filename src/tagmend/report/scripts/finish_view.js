// The last view: what will change, and the way to get it out of the page.

import { groundsForUnchecked } from "./account.js";
import {
  byId,
  counted,
  element,
  fill,
  inputById,
  number,
  offerFile,
  onClick,
  page,
} from "./dom.js";
import { downloadDecisions } from "./download.js";
import { act, ask, request } from "./http_store.js";
import { ROWS_AT_ONCE } from "./rows_view.js";
import { fileStore, inTurn, latest, store, unlessBusy } from "./session.js";
import { rowLink } from "./tags.js";

/** @import { Preview } from "./types.d.ts" */

/** @param {Preview} preview */
function sizesInWords({ added, removed, renamed, total }) {
  const changed = `${counted(added, "tag")} added and ${number(removed)} removed`;
  const rows = `in ${counted(total, "row")}`;
  if (!renamed) return `${changed}, ${rows}`;
  if (!added && !removed) return `${counted(renamed, "tag")} renamed, ${rows}`;
  return `${changed}, and ${number(renamed)} renamed, ${rows}`;
}

/** @param {number} limit */
async function livePreview(limit) {
  const auto = inputById("auto");
  /** @type {Preview} */
  const preview = await ask("preview", { auto: auto.checked, limit });
  const { allowed, account, disagreements } = preview;
  auto.checked &&= allowed > 0;
  byId("auto-choice").hidden = !allowed;
  byId("unsettled").hidden = !disagreements;
  byId("saved").hidden = true;
  fill(byId("auto-count"), counted(allowed, "likely change"));
  const { lines, canCheck } = groundsForUnchecked(account);
  fill(
    byId("auto-basis"),
    lines.map((line) => element("p", {}, line)),
  );
  byId("to-spot-check").hidden = !canCheck;
  fill(byId("target"), preview.target);
  return { ...preview, sizes: sizesInWords(preview) };
}

export function offerOtherAnswers() {
  const { length } = fileStore?.answersElsewhere() ?? [];
  for (const offer of document.querySelectorAll(".other-answers")) {
    offer.toggleAttribute("hidden", !length);
    fill(/** @type {HTMLElement} */ (offer.querySelector("b")), counted(length, "answer"));
  }
}

/** @param {number} limit */
async function reportPreview(limit) {
  offerOtherAnswers();
  const found = await store.find({ show: "accept" }, limit);
  return { ...found, sizes: `Accepted changes in ${counted(found.total, "row")} of this page` };
}

export async function showFinish(limit = ROWS_AT_ONCE) {
  const { total, rows, sizes } = await (page.report ? reportPreview : livePreview)(limit);
  fill(byId("changes-heading"), total ? sizes : "No change has been accepted yet.");
  fill(byId("changes"), rows.map(rowLink));
  byId("more-changes").hidden = rows.length === total;
  onClick(byId("more-changes"), () => inTurn(() => showFinish(2 * limit)));
}

async function saveMended() {
  byId("saved").hidden = true;
  /** @type {{ name: string | null, kept: string | null }} */
  const { name, kept } = await act("save", { auto: inputById("auto").checked });
  byId("saved").hidden = false;
  byId("kept").hidden = !kept;
  fill(byId("kept-path"), kept);
  byId("download-mended").hidden = !name;
  onClick(byId("download-mended"), () =>
    inTurn(async () => offerFile(name ?? "", await request("mended"))),
  );
}

function takeInOtherAnswers() {
  fileStore?.takeInAnswersElsewhere();
  return latest.redraw();
}

export function connectFinish() {
  if (page.report) {
    const { download_name } = page.report;
    for (const id of ["download", "download-at-the-end"]) {
      onClick(byId(id), () => downloadDecisions(download_name, fileStore?.lines() ?? []));
    }
    for (const take of document.querySelectorAll(".other-answers button")) {
      onClick(/** @type {HTMLElement} */ (take), () => unlessBusy(takeInOtherAnswers));
    }
    return;
  }
  inputById("auto").onchange = () => inTurn(() => showFinish());
  onClick(byId("save"), () => unlessBusy(saveMended));
}
