// Each change's decision ("accept", "reject" or ""), its copy in the browser's storage, and undo.

function changesOf(rows) {
  return rows.flatMap((row) =>
    row.changes.map((change) => {
      const cell = `${row.key} ${row.row} ${change.action} ${data.labels[change.label]}`;
      return Object.assign(change, { row, cell, original: change.decision });
    }),
  );
}

const listedChanges = changesOf(data.rows);
const allChanges = [...listedChanges, ...changesOf(data.carried)];
const storageKey = `tagmend-decisions-1-${data.fingerprint}`;
const undoSteps = [];

/** Maps a cell to [its decision, the decision that the report came with]. */
function readStored() {
  try {
    return JSON.parse(localStorage.getItem(storageKey)) ?? {};
  } catch {
    return {};
  }
}

function restoreDecisions() {
  const stored = readStored();
  for (const change of allChanges) {
    const [decision, original] = stored[change.cell] ?? [];
    // If a later audit was given another decision for the cell, that one is the newer.
    change.decision = original === change.original ? decision : change.original;
  }
}

/** Other entries stay: they may be another tab's, or belong to another report on this data. */
function store(changes) {
  const stored = readStored();
  for (const { cell, decision, original } of changes) {
    if (decision === original) delete stored[cell];
    else stored[cell] = [decision, original];
  }
  try {
    localStorage.setItem(storageKey, JSON.stringify(stored));
  } catch {
    byId("unsaved").hidden = false;
  }
}

function decide(changes, decision) {
  const altered = changes.filter((change) => change.decision !== decision);
  if (!altered.length) return;
  undoSteps.push(new Map(altered.map((change) => [change, change.decision])));
  for (const change of altered) change.decision = decision;
  store(altered);
}

/** Takes back the last step, and returns its changes. */
function undoDecision() {
  const step = undoSteps.pop() ?? new Map();
  for (const [change, earlier] of step) change.decision = earlier;
  store(step.keys());
  return [...step.keys()];
}
