// The offline report's decisions file. A live review leaves this to the Python writer.

import { offerFile } from "./dom.js";

/** @import { Line } from "./types.d.ts" */

/** @type {(keyof Line)[]} */
const COLUMNS = [
  "row",
  "id",
  "label",
  "action",
  "probability",
  "auto",
  "decision",
  "tags",
  "text",
  "key",
  "reviewer",
  "format",
];

/**
 * A leading apostrophe keeps a spreadsheet from running the cell as a formula.
 * @param {Line[keyof Line]} value
 */
function csvCell(value) {
  if (typeof value !== "string" || !value) return value ?? "";
  return `"${value.replace(/^(?=[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
}

/** @type {(name: string, lines: Line[]) => void} */
export function downloadDecisions(name, lines) {
  const rows = [COLUMNS, ...lines.map((line) => COLUMNS.map((column) => csvCell(line[column])))];
  // The byte order mark tells a spreadsheet that this is UTF-8.
  const text = `\ufeff${rows.map((cells) => cells.join(",")).join("\n")}\n`;
  offerFile(name, new Blob([text], { type: "text/csv" }));
}
