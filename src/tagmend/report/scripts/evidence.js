// The reasons for a suggestion. A new kind of evidence needs a case here, and one in types.d.ts.

import { counted, element } from "./dom.js";

/** @import { Change, Evidence } from "./types.d.ts" */

/** @type {(lead: string, terms: string[], kind: string) => HTMLElement | 0} */
const clause = (lead, terms, kind) =>
  terms.length
    ? element(
        "span",
        {},
        lead,
        terms.map((term) => element("bdi", { class: `term ${kind}` }, term)),
      )
    : 0;

/**
 * @param {Evidence} evidence
 * @param {boolean} isBrief Whether it shares the room with the other half of a replacement.
 */
export function evidenceNodes(evidence, isBrief) {
  switch (evidence.kind) {
    case "words":
      return [
        clause("For the tag:", evidence.towards, "towards") ||
          clause("Typical of the tag:", isBrief ? [] : evidence.typical, "lacking"),
        clause("Against:", evidence.away, "away"),
      ];
    case "reader":
      return [
        element(
          "span",
          { class: "opinion" },
          `A model says that the tag ${evidence.verdict}${evidence.reason ? ": " : "."}`,
          evidence.reason ? element("q", { dir: "auto" }, evidence.reason) : 0,
        ),
      ];
    case "annotators": {
      const annotators = counted(evidence.compared, "annotator");
      return [element("span", {}, `Given by ${evidence.with_tag} of ${annotators}`)];
    }
    case "votes": {
      const compared = counted(evidence.compared, "similar row");
      return [element("span", {}, `Given to ${evidence.with_tag} of ${compared}`)];
    }
  }
}

/**
 * The words to highlight for some suggestions, each with its class name. In a replacement, a word
 * may speak against the old tag and for the new one; the second counts.
 * @param {Change[]} changes
 */
export function wordKinds(changes) {
  /** @type {Map<string, string>} */
  const kinds = new Map();
  for (const change of changes.toSorted((a, b) => b.action.localeCompare(a.action))) {
    for (const evidence of change.evidence) {
      if (evidence.kind !== "words") continue;
      for (const word of evidence.away) kinds.set(word, "away");
      for (const word of evidence.towards) kinds.set(word, "towards");
    }
  }
  return kinds;
}
