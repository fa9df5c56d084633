// The offline report's rows. An answer names its row by key and id, so that a later report finds
// it after the data changed.

/** @import { Kept, Line, Report, ReportRow } from "./types.d.ts" */

/** @typedef {{ key: string, row: number | null, tags?: string }} Keyed */

/**
 * What a row is known by, the surest first. Duplicates share the start of their keys, and are
 * told apart by their tags, or else by their positions.
 * @param {Keyed} line
 */
function namesOf({ key, row, tags }) {
  const [own] = key.split(" ");
  const [start, other] = own.split("-");
  const inPlace = `${start} ${row}`;
  return other ? [`${inPlace} ${tags}`, `${start} tags ${tags}`, inPlace] : [own, inPlace];
}

/** @param {{ key: string }} line */
const hasOwnId = ({ key }) => !key.split(" ")[0].includes("-");

export class ReportRows {
  /** By their numbers, in the order of the audit's list. @type {Map<number, ReportRow>} */
  all = new Map();
  /** @type {Map<string, ReportRow>} */
  #named = new Map();
  #hasIds;

  /** @param {Report} report */
  constructor(report) {
    this.#hasIds = report.has_ids;
    for (const row of report.rows) this.#add(row, row.row);
  }

  /** @param {number} number */
  at(number) {
    const row = this.all.get(number);
    if (!row) throw new Error("This report doesn't hold that row.");
    return row;
  }

  /** @param {Keyed} line */
  withKeyOf(line) {
    return namesOf(line)
      .map((name) => this.#named.get(name))
      .find(Boolean);
  }

  /**
   * The row of an answer. If the page has none, one is made of what the answer remembers, since
   * the download holds the answer, and so it must be shown.
   * @param {Kept | Line} line
   */
  of(line) {
    const byId = hasOwnId(line) ? this.#named.get(`id ${line.id}`) : undefined;
    return this.withKeyOf(line) ?? byId ?? this.#remembered(line);
  }

  /** @param {Kept | Line} line */
  #remembered({ row, id, key, tags, text = "" }) {
    /** @type {ReportRow} */
    const remembered = {
      row: -1 - this.all.size,
      former_row: row,
      id,
      key,
      text,
      tags: tags ? tags.split("; ") : [],
      texts: text ? [{ name: "", value: text }] : [],
      columns: [],
      copies: 0,
      is_item: false,
      decided: [],
      changes: [],
      similar: [],
    };
    this.#add(remembered, row);
    return remembered;
  }

  /** @type {(row: ReportRow, position: number | null) => void} */
  #add(row, position) {
    this.all.set(row.row, row);
    const names = namesOf({ key: row.key, row: position, tags: row.tags.join("; ") });
    for (const name of names) this.#named.set(name, row);
    if (this.#hasIds && hasOwnId(row)) this.#named.set(`id ${row.id}`, row);
  }
}
