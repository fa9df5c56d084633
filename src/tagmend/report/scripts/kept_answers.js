// The offline report's answers in the browser's storage: a list of steps for each data file.
// An answer names its row by key and id, so that a later report finds it after the data changed.

/** @import { Kept, KeptStep, Report, ReportRow } from "./types.d.ts" */

const STEPS = "tagmend-answers-2-";
const FIRST_FORMAT = "tagmend-decisions-1-";

/**
 * What a key is known by, the surest first. Duplicates share its start, and decisions/keys.py adds
 * what tells them apart. Where nothing does, only their position is left.
 * @param {{ key: string, row: number | null }} line
 */
export function namesOf({ key, row }) {
  const [own] = key.split(" ");
  const [start, , alike] = own.split("-");
  return alike ? [`${start} ${row}`] : [own, `${start} ${row}`];
}

/**
 * Version 0.1.0 mapped "key row action label" to [the decision, the one that the report came with].
 * @param {Record<string, [string, string]>} stored
 * @returns {Kept[]}
 */
function fromFirstFormat(stored) {
  return Object.entries(stored).map(([cell, decisions]) => {
    const [key, row, action, ...words] = cell.split(" ");
    const had_tag = action === "remove";
    const [has_tag, given] = decisions.map((one) => (one ? (one === "accept") !== had_tag : null));
    return {
      key,
      row: Number(row),
      id: "",
      label: words.join(" "),
      tags: "",
      had_tag,
      has_tag,
      given,
    };
  });
}

export class KeptAnswers {
  /** The steps taken on this data file. @type {KeptStep[]} */
  steps = [];
  /** Answers on other files, which may be copies of this one. @type {Kept[]} */
  #others = [];
  isWorking = true;
  #report;
  /** @type {Map<string, ReportRow>} */
  #rows = new Map();

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
    for (const row of report.rows) {
      for (const name of namesOf(row)) this.#rows.set(name, row);
      if (report.has_ids && !row.key.includes("-")) this.#rows.set(`id ${row.id}`, row);
    }
    this.load();
  }

  load() {
    if (!this.isWorking) return;
    try {
      const own = STEPS + this.#report.source;
      /** @param {string} name */
      const read = (name) => JSON.parse(localStorage.getItem(name) ?? "[]");
      this.steps = read(own);
      this.#others = Object.keys(localStorage).flatMap((name) => {
        if (name.startsWith(FIRST_FORMAT)) return fromFirstFormat(read(name));
        /** @type {KeptStep[]} */
        const steps = name.startsWith(STEPS) && name !== own ? read(name) : [];
        return steps.flatMap((step) => step.answers);
      });
    } catch {
      this.isWorking = false;
    }
  }

  save() {
    try {
      localStorage.setItem(STEPS + this.#report.source, JSON.stringify(this.steps));
    } catch {
      this.isWorking = false;
    }
  }

  /**
   * All answers in order, each with its row on this page. Those on this file are listed even
   * without a row, since the download must hold them.
   * @param {Set<string>} labels
   * @returns {[Kept, ReportRow | undefined][]}
   */
  placed(labels) {
    /** @param {Kept} kept */
    const byKey = (kept) =>
      namesOf(kept)
        .map((name) => this.#rows.get(name))
        .find(Boolean);
    const others = this.#others.filter((kept) => labels.has(kept.label) && byKey(kept));
    return [...others, ...this.steps.flatMap((step) => step.answers)].map((kept) => [
      kept,
      byKey(kept) ??
        (kept.key.split(" ")[0].includes("-") ? undefined : this.#rows.get(`id ${kept.id}`)),
    ]);
  }
}
