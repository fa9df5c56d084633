// The store of the offline report: the rows are in the page, and the answers in the browser.

import { counted } from "./dom.js";
import { findRows, openChanges } from "./finding.js";
import { KeptAnswers } from "./kept_answers.js";
import { ReportRows } from "./report_rows.js";
import { currentTags, decidedOn } from "./tags.js";

/** @import { Answer, Card, Cell, Change, Filters, Kept, KeptStep, Line } from "./types.d.ts" */
/** @import { Report, ReportRow, Step, Store } from "./types.d.ts" */

const UNSAVED =
  "This browser doesn't let the page keep your answers. Download them before you close it.";

/** @type {(row: { row: number }, label: string) => string} */
const cellName = ({ row }, label) => `${row} ${label}`;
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

  /**
   * @param {Report} report
   * @param {string[]} labels
   */
  constructor(report, labels) {
    this.#report = report;
    this.#labels = new Set(labels);
    this.#rows = new ReportRows(report);
    this.#given = new Map(report.carried.map((line) => [this.#cellOf(line), line]));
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
    const { steps, isWorking } = this.#kept;
    const last = steps.at(-1);
    return {
      answered: lines.length,
      found: lines.filter((line) => line.decision === "accept").length,
      open: this.#report.rows.reduce((sum, row) => sum + openChanges(row, {}).length, 0),
      last_step: last ? { number: steps.length, summary: last.summary } : null,
      new_labels: [...new Set(used)].filter((label) => !this.#labels.has(label)),
      problem: isWorking ? null : UNSAVED,
    };
  }

  /** @type {(filters: Filters, skipped: Cell[]) => ReturnType<Store["next"]>} */
  async next(filters, skipped) {
    const passed = new Set(skipped.map((cell) => cellName(cell, cell.label)));
    /** @type {(row: ReportRow, some: Filters) => ReportRow["changes"]} */
    const waiting = (row, some) =>
      openChanges(row, some).filter(({ label }) => !passed.has(cellName(row, label)));
    const [first] = this.#report.rows
      .map((row) => ({ row, changes: waiting(row, filters) }))
      .filter(({ changes }) => changes.length)
      .sort((a, b) => a.changes[0].rank - b.changes[0].rank);
    if (!first) return null;
    const [top, ...rest] = first.changes;
    if (this.#report.is_sample) return this.#card(first.row, [top]);

    const { least_share, least_probability, most } = this.#report.coming_along;
    const least = Math.max(least_share * top.probability, least_probability);
    const likely = [top, ...rest.filter((change) => change.probability >= least)].slice(0, most);
    const halves = waiting(first.row, {}).filter(({ label }) =>
      likely.some((change) => change.other_half === label),
    );
    return this.#card(first.row, [...new Set([...likely, ...halves])]);
  }

  /** @type {Store["card"]} */
  async card(number, labels) {
    const row = this.#rows.at(number);
    const asked = row.changes.filter((change) => labels.includes(change.label));
    return this.#card(row, [...new Set([...asked, ...row.changes])]);
  }

  /** @type {Store["find"]} */
  async find(filters, limit) {
    const found = findRows(this.#rows.all.values(), filters);
    return {
      total: found.length,
      open: found.reduce((sum, { changes }) => sum + changes.length, 0),
      rows: found.slice(0, limit).map(({ row, changes }) => ({ ...row, changes })),
    };
  }

  /** @type {Store["acceptable"]} */
  async acceptable(filters) {
    return findRows(this.#rows.all.values(), filters).flatMap(({ row, changes }) =>
      changes.map(({ label, action, probability, auto, other_half }) => ({
        row: row.row,
        label,
        has_tag: action === "add",
        probability,
        auto,
        other_half: other_half !== null && !decidedOn(row, other_half) ? other_half : null,
        row_tags: currentTags(row).length,
        copies: row.copies,
      })),
    );
  }

  /** @param {Step} step */
  async decide(step) {
    for (const { label, has_tag } of step.answers) if (has_tag) this.#checkWritable(label);
    this.#record({ ...step, answers: step.answers.map((one) => this.#toKeep(one)) });
    return this.#rows.at(step.answers[0].row).decided;
  }

  async undo() {
    this.#kept.load();
    const step = this.#kept.steps.pop();
    this.#kept.save();
    this.#replay();
    if (!step) return null;
    const answers = step.answers.map((kept) => ({ ...kept, row: this.#rows.of(kept).row }));
    return { ...step, answers };
  }

  /** The answers on the other data set that has most of these rows, but for cells decided here. */
  answersElsewhere() {
    /** @param {Kept[]} answers */
    const onThisPage = (answers) =>
      answers.filter((kept) => (this.#rows.withKeyOf(kept)?.row ?? -1) >= 0).length;
    const [best = []] = this.#kept.elsewhere
      .filter(onThisPage)
      .sort((a, b) => onThisPage(b) - onThisPage(a));
    const lastWords = new Map(best.map((kept) => [this.#cellOf(kept), kept]));
    return [...lastWords]
      .filter(([cell, kept]) => kept.has_tag !== null && !this.#decided.has(cell))
      .map(([, kept]) => kept);
  }

  takeInAnswersElsewhere() {
    const answers = this.answersElsewhere();
    const summary = `Took in ${counted(answers.length, "answer")} from another report`;
    if (answers.length) this.#record({ kind: "bulk", summary, answers });
  }

  /** The lines of a decisions file: every answer, and the page's undecided suggestions. */
  lines() {
    const undecided = this.#report.rows.flatMap((row) =>
      openChanges(row, {}).map(({ label, probability, auto }) => {
        const cell = this.#toKeep({ row: row.row, label, has_tag: null, with_copies: true });
        return { ...this.#line(cell), probability, auto };
      }),
    );
    return [...this.#decided.values(), ...undecided];
  }

  /** @param {KeptStep} step */
  #record(step) {
    this.#kept.load();
    this.#kept.steps.push(step);
    this.#kept.save();
    this.#replay();
  }

  /**
   * A tag that the file can't hold is refused now, and not when the download is applied.
   * @param {string} label
   */
  #checkWritable(label) {
    if (this.#labels.has(label)) return;
    const { refusal, signs } = this.#report.new_tags;
    const sign = [...label].find((one) => signs.includes(one) || /(?! )[\p{C}\p{Z}]/u.test(one));
    const why =
      refusal ?? (sign && `“${sign}” can't be part of a tag there. Choose a plainer name`);
    if (why) throw new Error(`The data can't take the new tag “${label}”: ${why}.`);
  }

  /** @type {(kept: Kept) => Line} */
  #line({ row, id, label, tags, text, key, had_tag, has_tag }) {
    const { format, label_checksums } = this.#report;
    const decision = has_tag === null ? "" : has_tag === had_tag ? "reject" : "accept";
    const checksum = this.#labels.has(label) ? `-${label_checksums[label]}` : "";
    return {
      ...{ row, id, label, tags, text, key, decision, reviewer: "", auto: false },
      action: had_tag ? "remove" : "add",
      probability: Number(decision === "accept"),
      format: format.replace(/(?= |$)/, checksum),
    };
  }

  #replay() {
    this.#decided = new Map(this.#given);
    const { unattributed, steps } = this.#kept;
    const early = unattributed.filter(
      (kept) => this.#labels.has(kept.label) && this.#rows.withKeyOf(kept),
    );
    for (const kept of [...early, ...steps.flatMap((step) => step.answers)]) {
      const cell = this.#cellOf(kept);
      // If a later audit was given an answer for the cell, that one is the newer.
      const given = this.#given.get(cell);
      if (given && saysHasTag(given) !== kept.given) continue;
      if (kept.has_tag === null) this.#decided.delete(cell);
      else this.#decided.set(cell, this.#line(this.#atItsRow(kept)));
    }
    for (const row of this.#rows.all.values()) row.decided = [];
    for (const line of this.#decided.values()) {
      const answer = { has_tag: saysHasTag(line), had_tag: line.action === "remove" };
      this.#rows.of(line).decided.push({ label: line.label, ...answer, by: [""] });
    }
  }

  /**
   * An answer with its row's present position. One on a row that was edited since stays as it
   * was given, so that `fix` can judge whether that is still the same row.
   * @param {Kept} kept
   */
  #atItsRow(kept) {
    const row = this.#rows.withKeyOf(kept);
    if (!row || row.row < 0) return kept;
    const with_copies = kept.key.includes(" ");
    return { ...this.#toKeep({ ...kept, row: row.row, with_copies }), had_tag: kept.had_tag };
  }

  /** @type {(answer: Answer) => Kept} */
  #toKeep({ row, label, has_tag, with_copies }) {
    const shown = this.#rows.at(row);
    const given = this.#given.get(cellName(shown, label));
    return {
      ...{ label, has_tag, id: shown.id, text: shown.text, tags: shown.tags.join("; ") },
      row: row < 0 ? (shown.former_row ?? null) : row,
      key: with_copies ? this.#keyWithCopies(shown, label) : shown.key.split(" ")[0],
      had_tag: shown.tags.includes(label),
      given: given ? saysHasTag(given) : null,
    };
  }

  /**
   * A key goes on to name the duplicates that its line stands for, as "position:key:id". Those
   * that came with an answer of their own keep it.
   * @type {(row: ReportRow, label: string) => string}
   */
  #keyWithCopies(row, label) {
    const [own, ...copies] = row.key.split(" ");
    const open = copies.filter((copy) => {
      const [position, key] = copy.split(":");
      const twin = this.#rows.withKeyOf({ key, row: Number(position) });
      return !twin || !this.#given.has(cellName(twin, label));
    });
    return [own, ...open].join(" ");
  }

  /** @param {Kept | Line} line */
  #cellOf(line) {
    return cellName(this.#rows.of(line), line.label);
  }

  /** @type {(row: ReportRow, changes: Change[]) => Card} */
  #card(row, changes) {
    const similar = row.similar.map((other) => ({
      ...this.#report.excerpts[other],
      decided: this.#rows.all.get(other)?.decided ?? [],
    }));
    return { ...row, changes, similar };
  }
}
