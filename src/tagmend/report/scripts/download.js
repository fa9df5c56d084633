// The decisions file, with the columns of suggestions.csv that `fix` and `audit` read.

/** A leading apostrophe keeps a spreadsheet from running the cell as a formula. */
function csvText(text) {
  return `"${text.replace(/^(?=[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
}

function csvLine({ row, label, action, probability, decision }) {
  const tags = row.tags.map((tag) => data.labels[tag]).join("; ");
  const [id, name] = [csvText(row.id), csvText(data.labels[label])];
  return [row.row, id, name, action, probability, decision, csvText(tags), row.key].join(",");
}

function downloadDecisions() {
  const lines = ["row,id,label,action,probability,decision,tags,key", ...allChanges.map(csvLine)];
  // The byte order mark tells a spreadsheet that this is UTF-8.
  const file = new Blob(["\ufeff", lines.join("\n"), "\n"], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "decisions.csv" }).click();
}
