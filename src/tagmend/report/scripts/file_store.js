// The store of the offline report: the rows are in the page, and the answers in the browser.

import { fold } from "./highlight.js";
import { KeptAnswers, namesOf } from "./kept_answers.js";
import { decidedOn, hasTag } from "./tags.js";

/** @import { Answer, Cell, Change, Decided, Filters, Kept, Line } from "./types.d.ts" */
/** @import { Report, ReportRow, Step, Store } from "./types.d.ts" */

const UNSAVED =
  "This browser doesn't let the page keep your answers. Download them before you close it.";
const LISTED_LENGTH = 240;

/** @type {(change: Change, filters: Filters) => boolean} */
const passes = (change, { label, action, above, up_to }) =>
  (!label || change.label === label) &&
  (!action || change.action === action) &&
  (!above || change.probability > Number(above)) &&
  (!up_to || change.probability <= Number(up_to));

/** @type {(row: ReportRow, decided: Decided) => string} */
const decisionOf = (row, { label, has_tag }) =>
  has_tag === row.tags.includes(label) ? "reject" : "accept";

/** @type {(line: { key: string, row: number | null }, label: string) => string} */
const cellName = (line, label) => `${namesOf(line)[0]} ${label}`;
/** @param {Line} line */
const saysHasTag = ({ action, decision }) => (action === "add") === (decision === "accept");

/** @implements {Store} */
export class FileStore {
  #report;
  #labels;
  #kept;
  #rows;
  /** The decided lines that the audit was given, by cell. */
  #given;
  /** The same, after the answers in this browser. @type {Map<string, Line>} */
  #decided = new Map();
  /** @type {Map<ReportRow, string>} */
  #searchable = new Map();

  /**
   * @param {Report} report
   * @param {string[]} labels
   */
  constructor(report, labels) {
    this.#report = report;
    this.#labels = new Set(labels);
    this.#rows = new Map(report.rows.map((row) => [row.row, row]));
    this.#given = new Map(report.carried.map((line) => [cellName(line, line.label), line]));
    this.#kept = new KeptAnswers(report);
    this.#replay();
    addEventListener("storage", () => {
      this.#kept.load();
      this.#replay();
    });
  }

  async status() {
    const lines = [...this.#decided.values()];
    const used = lines.filter(saysHasTag).map((line) => line.label);
    return {
      answered: lines.length,
      found: lines.filter((line) => line.decision === "accept").length,
      open: this.#report.rows.reduce((sum, row) => sum + this.#open(row, {}).length, 0),
      last_step: this.#kept.steps.at(-1)?.summary ?? null,
      new_labels: [...new Set(used)].filter((label) => !this.#labels.has(label)),
      problem: this.#kept.isWorking ? null : UNSAVED,
    };
  }

  /** @type {(filters: Filters, skipped: Cell[]) => ReturnType<Store["next"]>} */
  async next(filters, skipped) {
    const passed = new Set(skipped.map(({ row, label }) => `${row} ${label}`));
    /** @type {(row: ReportRow, some: Filters) => ReportRow["changes"]} */
    const waiting = (row, some) =>
      this.#open(row, some).filter(({ label }) => !passed.has(`${row.row} ${label}`));
    const [first] = this.#inOrder(this.#report.rows, (row) => waiting(row, filters));
    if (!first?.changes.length) return null;
    const {
      row,
      changes: [top, ...rest],
    } = first;
    // As in server/review/live_cards.py, the row's other suggestions come along if they are about as likely.
    const least = this.#report.is_sample ? Infinity : Math.max(top.probability / 2, 0.2);
    const changes = [top, ...rest.filter((change) => change.probability >= least)];
    const halves = waiting(row, {}).filter((one) =>
      changes.some((c) => c.other_half === one.label),
    );
    return this.#card(row, [...new Set([...changes, ...halves])]);
  }

  /** @type {Store["card"]} */
  async card(number, labels) {
    const row = this.#row(number);
    const asked = row.changes.filter((change) => labels.includes(change.label));
    return this.#card(row, [...new Set([...asked, ...row.changes])]);
  }

  /** @type {Store["find"]} */
  async find(filters, limit) {
    const found = this.#filtered(filters);
    return {
      total: found.length,
      open: found.reduce((sum, { changes }) => sum + changes.length, 0),
      rows: found.slice(0, limit).map(({ row, changes }) => {
        const text = row.texts.map(({ value }) => value.slice(0, LISTED_LENGTH)).join(" ");
        return { ...row, text, changes };
      }),
    };
  }

  /** @type {Store["acceptable"]} */
  async acceptable(filters) {
    return this.#filtered(filters).flatMap(({ row: { row }, changes }) =>
      changes.map(({ label, action, probability, capped }) => ({
        row,
        label,
        has_tag: action === "add",
        is_safe: capped > 0.5,
        probability,
      })),
    );
  }

  /** @param {Step} step */
  async decide(step) {
    this.#kept.load();
    this.#kept.steps.push({ ...step, answers: step.answers.map((one) => this.#toKeep(one)) });
    this.#kept.save();
    this.#replay();
    return this.#row(step.answers[0].row).decided;
  }

  async undo() {
    this.#kept.load();
    const places = new Map(this.#kept.placed(this.#labels));
    const step = this.#kept.steps.pop();
    this.#kept.save();
    this.#replay();
    if (!step) return null;
    const answers = step.answers.flatMap((kept) => {
      const row = places.get(kept);
      return row ? { ...kept, row: row.row } : [];
    });
    return { ...step, answers };
  }

  /** The lines of a decisions file: every answer, and the page's undecided suggestions. */
  lines() {
    const undecided = this.#report.rows.flatMap((row) =>
      this.#open(row, {}).map(({ label, capped }) => ({
        ...this.#line(this.#toKeep({ row: row.row, label, has_tag: null })),
        probability: capped,
      })),
    );
    return [...this.#decided.values(), ...undecided];
  }

  /** @type {(kept: Kept) => Line} */
  #line({ row, id, label, tags, key, had_tag, has_tag }) {
    const { format, label_checksums } = this.#report;
    const decision = has_tag === null ? "" : has_tag === had_tag ? "reject" : "accept";
    return {
      ...{ row, id, label, tags, key, decision, reviewer: "" },
      action: had_tag ? "remove" : "add",
      probability: Number(decision === "accept"),
      format: this.#labels.has(label) ? `${format}-${label_checksums[label]}` : format,
    };
  }

  #replay() {
    this.#decided = new Map(this.#given);
    for (const [kept, row] of this.#kept.placed(this.#labels)) {
      const cell = cellName(row ?? kept, kept.label);
      // If a later audit was given an answer for the cell, that one is the newer.
      const given = this.#given.get(cell);
      if (given && saysHasTag(given) !== kept.given) continue;
      const now = row ? this.#toKeep({ ...kept, row: row.row }) : kept;
      // Where the data has been mended since, an accepted change stays an accepted one.
      const had_tag = now.had_tag === kept.has_tag ? kept.had_tag : now.had_tag;
      if (kept.has_tag === null) this.#decided.delete(cell);
      else this.#decided.set(cell, this.#line({ ...now, had_tag }));
    }
    for (const row of this.#report.rows) row.decided = [];
    for (const [cell, line] of this.#decided) {
      const [row, { label }] = [this.#rows.get(line.row ?? -1), line];
      if (row && cell === cellName(row, label))
        row.decided.push({ label, has_tag: saysHasTag(line), by: [""] });
    }
  }

  /** @type {(answer: Answer) => Kept} */
  #toKeep({ row, label, has_tag }) {
    const shown = this.#row(row);
    const given = this.#given.get(cellName(shown, label));
    return {
      ...{ row, label, has_tag, id: shown.id, tags: shown.tags.join("; ") },
      // A suggestion's key also names the duplicates that it stands for.
      key: shown.changes.find((change) => change.label === label)?.key ?? shown.key,
      had_tag: shown.tags.includes(label),
      given: given ? saysHasTag(given) : null,
    };
  }

  /** @param {number} number */
  #row(number) {
    const row = this.#rows.get(number);
    if (!row) throw new Error("This report doesn't hold that row.");
    return row;
  }

  /** @type {(row: ReportRow, changes: Change[]) => import("./types.d.ts").Card} */
  #card(row, changes) {
    const similar = row.similar.map((other) => ({
      ...this.#report.excerpts[other],
      decided: this.#rows.get(other)?.decided ?? [],
    }));
    return { ...row, changes, similar };
  }

  /** @type {(row: ReportRow, filters: Filters) => ReportRow["changes"]} */
  #open(row, filters) {
    return row.changes.filter((change) => passes(change, filters) && !decidedOn(row, change.label));
  }

  /**
   * Each row with some of its suggestions, in the order of the audit's list.
   * @param {ReportRow[]} rows
   * @param {(row: ReportRow) => ReportRow["changes"]} chosen
   */
  #inOrder(rows, chosen) {
    const last = Number.MAX_SAFE_INTEGER;
    return rows
      .map((row) => ({ row, changes: chosen(row) }))
      .sort((a, b) => (a.changes[0]?.rank ?? last) - (b.changes[0]?.rank ?? last));
  }

  /**
   * The same rules as in server/review/finding.py.
   * @param {Filters} filters
   */
  #filtered(filters) {
    const { search = "", label, action, above, up_to, show } = filters;
    const words = fold(search).split(/\s+/).filter(Boolean);
    const rows = this.#report.rows.filter((row) => words.every((w) => this.#text(row).includes(w)));
    if (show === "accept" || show === "reject") {
      /** @type {(row: ReportRow, decided: Decided) => boolean} */
      const fits = (row, decided) =>
        decisionOf(row, decided) === show &&
        (!label || decided.label === label) &&
        (!action || row.tags.includes(decided.label) === (action === "remove"));
      return this.#inOrder(
        rows.filter((row) => row.decided.some((one) => fits(row, one))),
        () => [],
      );
    }
    const needsSuggestion = show === "open" || action || above || up_to;
    return this.#inOrder(rows, (row) => this.#open(row, filters)).filter(
      ({ row, changes }) => changes.length || (!needsSuggestion && (!label || hasTag(row, label))),
    );
  }

  /** @param {ReportRow} row */
  #text(row) {
    let text = this.#searchable.get(row);
    if (text === undefined) {
      const texts = row.texts.map(({ value }) => value);
      text = fold([row.id, row.picture, ...texts, ...row.tags].join("\n"));
      this.#searchable.set(row, text);
    }
    return text;
  }
}
