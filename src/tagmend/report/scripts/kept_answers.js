// The offline report's answers in the browser's storage: a list of steps for each data set.

/** @import { Kept, KeptStep, Report } from "./types.d.ts" */

const STEPS = "tagmend-answers-2-";
const SKETCHES = "tagmend-rows-";
const FIRST_FORMAT = "tagmend-decisions-1-";
const LEAST_SHARED_ROWS = 0.25;

/** @param {string} name */
const readStored = (name) => JSON.parse(localStorage.getItem(name) ?? "[]");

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

/**
 * Whether two sketches are of one data set, perhaps before and after an edit. A sketch holds the
 * smallest of the rows' hashes in order, so each is complete up to the smaller of their ends.
 * @type {(one: string[], other: string[]) => boolean}
 */
function areOfOneDataSet(one, other) {
  const [end = ""] = [one.at(-1), other.at(-1)].sort();
  const sizes = [one, other].map((sketch) => sketch.filter((hash) => hash <= end).length);
  const shared = one.filter((hash) => other.includes(hash)).length;
  return shared > 0 && shared >= LEAST_SHARED_ROWS * Math.min(...sizes);
}

export class KeptAnswers {
  /** The steps taken on this data set. @type {KeptStep[]} */
  steps = [];
  /** The answers on each other data set, which may be a copy of this one. @type {Kept[][]} */
  elsewhere = [];
  /** Answers in the first format, which doesn't say what data they are about. @type {Kept[]} */
  unattributed = [];
  isWorking = true;
  #report;

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
    this.load();
  }

  load() {
    if (!this.isWorking) return;
    try {
      const own = this.#place().name;
      const names = Object.keys(localStorage);
      this.steps = readStored(own);
      this.elsewhere = names
        .filter((name) => name.startsWith(STEPS) && name !== own)
        .map((name) => /** @type {KeptStep[]} */ (readStored(name)))
        .map((steps) => steps.flatMap((step) => step.answers));
      this.unattributed = names
        .filter((name) => name.startsWith(FIRST_FORMAT))
        .flatMap((name) => fromFirstFormat(readStored(name)));
    } catch {
      this.isWorking = false;
    }
  }

  save() {
    try {
      const { name, sketches } = this.#place();
      localStorage.setItem(SKETCHES + this.#report.source, JSON.stringify(sketches));
      localStorage.setItem(name, JSON.stringify(this.steps));
    } catch {
      this.isWorking = false;
    }
  }

  /** One path may hold January's rows and then February's, and each gets a list of its own. */
  #place() {
    const { source, sketch } = this.#report;
    /** @type {string[][]} */
    const sketches = readStored(SKETCHES + source);
    const found = sketches.findIndex((other) => areOfOneDataSet(sketch, other));
    const place = found < 0 ? sketches.length : found;
    sketches[place] = sketch;
    return { name: STEPS + source + (place ? `-${place}` : ""), sketches };
  }
}
