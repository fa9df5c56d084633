// Draws a card: a question, the row that it is about, and similar rows. review_view.js acts on it.

import { button, byId, counted, element, fill, keyHint, muted, page, percent } from "./dom.js";
import { evidenceNodes, wordKinds } from "./evidence.js";
import { highlighted, occurrences, passages } from "./highlight.js";
import { drawPicture } from "./picture.js";
import {
  DEFINITIONS,
  excerptNodes,
  hadTag,
  hasTag,
  labelsOn,
  rowName,
  stateChip,
  tagChip,
  VERBS,
} from "./tags.js";

/** @import { Card, Change, Decided, Field } from "./types.d.ts" */

const OUTCOMES = {
  add: ["add it", "don't add"],
  remove: ["remove it", "keep it"],
  replace: ["replace it", "keep it"],
};

/**
 * A question in words, as in "Replace a with b". A removal comes first.
 * @template T
 * @param {Change[]} changes
 * @param {(change: Change) => T} shown
 */
export function inWords([first, second], shown) {
  if (!second) return [VERBS[first.action], shown(first)];
  return ["Replace", shown(first), "with", shown(second)];
}

/** @type {(change: Change, isHalf: boolean) => HTMLElement} */
function reasonLine({ label, action, probability, evidence }, isHalf) {
  const meter = element("i", { style: `width:${100 * probability}%` });
  return element(
    "p",
    { class: "why muted" },
    element(
      "span",
      { class: "likelihood", title: "The probability that this change is right" },
      element("span", { class: "meter", "aria-hidden": true }, meter),
      percent(probability),
      isHalf ? [` to ${action} `, element("bdi", {}, label)] : " likely",
    ),
    evidence.flatMap((one) => evidenceNodes(one, isHalf)),
    page.unpredictable.includes(label) &&
      element("span", {}, "The rows say little about this tag, so this is a guess."),
  );
}

/** @param {Change[]} changes One suggestion, the two halves of a replacement, or nothing. */
export function drawQuestion(changes) {
  const words = changes.length
    ? [...inWords(changes, ({ label, action }) => tagChip(label, action)), "?"]
    : ["Nothing is left to decide on this row."];
  fill(
    byId("question"),
    words.flatMap((word) => [word === "?" ? "" : " ", word]),
  );
  fill(
    byId("reasons"),
    changes.map((change) => reasonLine(change, changes.length > 1)),
  );
  // On a removal, "Accept" alone could be taken for accepting the tag.
  const [yes, no] = OUTCOMES[changes.length > 1 ? "replace" : (changes[0]?.action ?? "add")];
  fill(byId("if-accepted"), yes);
  fill(byId("if-rejected"), no);
  byId("apart").hidden = changes.length < 2;
}

/** @param {Change[]} changes */
export function drawDefinitions(changes) {
  const defined = changes.filter(({ label }) => DEFINITIONS.has(label));
  fill(
    byId("definitions"),
    defined.flatMap(({ label }) => [
      element("dt", {}, "What ", element("bdi", {}, label), " means"),
      element("dd", { dir: "auto" }, DEFINITIONS.get(label)),
    ]),
  );
}

/**
 * @param {Card} card
 * @param {(label: string) => void} toggle
 */
export function drawTags(card, toggle) {
  const chips = labelsOn(card).map((label) => {
    const [name, sign] = hasTag(card, label) ? ["Remove", "×"] : ["Put back", "↺"];
    const attributes = { class: "chip", title: name, "aria-label": `${name} ${label}` };
    const mark = element("span", { "aria-hidden": true }, sign);
    return button(attributes, () => toggle(label), stateChip(card, label), mark);
  });
  fill(byId("row-name"), rowName(card));
  fill(byId("row-tags"), chips.length ? chips : tagChip("no tags", "none"));
  const others = card.is_item
    ? `this item's rows from ${counted(card.copies, "other annotator")}`
    : counted(card.copies, "identical row");
  fill(
    byId("row-note"),
    card.copies && `Your answers also apply to ${others}.`,
    card.row < 0 && "This report doesn't hold the row. It is shown as it was when it was answered.",
  );
}

/**
 * @param {Card} card
 * @param {string} reviewer
 * @param {(label: string) => void} takeBack
 */
export function drawDecided(card, reviewer, takeBack) {
  /** @param {Decided} decided */
  const line = ({ label, has_tag, by }) => {
    const [yes, no] = hadTag(card, label) ? ["Kept", "Removed"] : ["Added", "Not added"];
    const others = by.filter((name) => name !== reviewer).map((name) => name || "no name");
    const name = `Take back the answer on ${label}`;
    return element(
      "li",
      { class: "tags" },
      has_tag === null ? element("a", { href: "#tidy" }, "Disputed") : has_tag ? yes : no,
      tagChip(label),
      others.length && muted("by ", element("bdi", {}, others.join(", "))),
      by.includes(reviewer) &&
        button({ class: "link", "aria-label": name }, () => takeBack(label), "Take back"),
    );
  };
  fill(byId("decided"), card.decided.map(line));
}

/**
 * The passages are chosen for all of the card's suggestions, so that the text stands still while
 * the question and its highlights change.
 * @param {Card} card
 * @param {Change[]} asked
 * @param {(() => void) | null} showWhole Null if the whole text is to be shown already.
 */
export function drawRow(card, asked, showWhole) {
  const [words, kinds] = [[...wordKinds(card.changes).keys()], wordKinds(asked)];
  let isCut = false;

  /** @param {Field} field */
  const paragraph = ({ name, value }) => {
    const found = occurrences(value, words);
    const spans = showWhole ? passages(value, found) : [{ start: 0, end: value.length }];
    const pieces = spans.flatMap((span) => [
      ...highlighted(value, span, found, kinds),
      span.end < value.length && element("span", { class: "gap" }, " […] "),
    ]);
    isCut ||= spans[0].end < value.length;
    return [name && element("h4", {}, name), element("p", { class: "text", dir: "auto" }, pieces)];
  };
  /** @param {Field} field */
  const column = ({ name, value, average }) => {
    const kind = kinds.get(`high ${name}`) ?? kinds.get(`low ${name}`);
    const shown = kind ? element("mark", { class: kind }, value) : value;
    return element(
      "div",
      { class: value.length > 40 ? "long" : "" },
      element("dt", {}, name),
      element("dd", { dir: "auto" }, shown),
      kind && average && element("dd", { class: "muted" }, `average ${average}`),
    );
  };

  drawPicture(card);
  fill(byId("texts"), card.texts.flatMap(paragraph));
  if (isCut && showWhole) {
    const attributes = { class: "link", "aria-keyshortcuts": "W" };
    byId("texts").append(button(attributes, showWhole, "Show the whole text", keyHint("W")));
  }
  fill(byId("columns"), card.columns.map(column));
  const labels = asked.map((change) => change.label);
  const similar = card.similar.map((row) => element("li", {}, excerptNodes(row, labels)));
  fill(byId("similar"), similar.length ? similar : element("li", {}, muted("None were found.")));
}
