// The store of a live review: every call goes to the server, which keeps the answers on disk.

/** @import { Store } from "./types.d.ts" */

const NAME_KEY = "tagmend-reviewer";
const PAUSES_BEFORE_RETRIES_MS = [200, 800];
const CONFLICT = 409;
const FROM_A_PROXY = [502, 503, 504];
const IF_STOPPED =
  "Your earlier answers are safe. If tagmend review has stopped, run it again, and open the " +
  "address that it prints.";

/** The server refused an action, since what the page showed was out of date. */
export class StaleError extends Error {}

const token = new URLSearchParams(location.search).get("token");
/** Who is answering. In the offline report it stays empty. */
export const reviewer = { name: "" };

export function recallReviewer() {
  try {
    reviewer.name = sessionStorage.getItem(NAME_KEY) ?? localStorage.getItem(NAME_KEY) ?? "";
  } catch {
    // The name is asked for again.
  }
}

/** @param {string} name */
export function setReviewer(name) {
  reviewer.name = name;
  try {
    // The first keeps two tabs apart, and the second serves the next review.
    for (const storage of [sessionStorage, localStorage]) storage.setItem(NAME_KEY, name);
  } catch {
    // The name then lasts until the page is closed.
  }
}

/** The journal's version when the page last fetched something to show. */
let seen = 0;
/** An action that may or may not have arrived. @type {{ action: string, id: string } | null} */
let unconfirmed = null;

/**
 * The server's reply, or null if none came. Any request can be repeated without harm.
 * @type {(operation: string, values: object) => Promise<{ response: Response, body: Blob } | null>}
 */
async function reply(operation, values) {
  const options = {
    method: "POST",
    headers: { "Tagmend-Token": token ?? "", "Content-Type": "application/json" },
    body: JSON.stringify({ reviewer: reviewer.name, ...values }),
  };
  for (const pause of [0, ...PAUSES_BEFORE_RETRIES_MS]) {
    if (pause) await new Promise((resume) => setTimeout(resume, pause));
    try {
      const response = await fetch(`api/${operation}`, options);
      if (!FROM_A_PROXY.includes(response.status)) return { response, body: await response.blob() };
    } catch {
      // It is tried again.
    }
  }
  return null;
}

/** @type {(operation: string, values?: object, ifSilent?: string) => Promise<Blob>} */
export async function request(operation, values = {}, ifSilent = "The server doesn't answer.") {
  const { response, body } = (await reply(operation, values)) ?? {};
  if (!response || !body) throw new Error(`${ifSilent} ${IF_STOPPED}`);
  if (operation !== "status") unconfirmed = null;
  if (response.status === CONFLICT) throw new StaleError(await body.text());
  if (!response.ok) throw new Error(await body.text());
  // The status bar follows the other reviewers, while the view stays as it was.
  if (operation !== "status") seen = Number(response.headers.get("Tagmend-Version") ?? seen);
  return body;
}

/** @type {(row: number, size: string) => string} */
export const pictureAddress = (row, size) => `pictures/${row}/${size}?token=${token}`;

/** @type {<T>(operation: string, values?: object) => Promise<T>} */
export const ask = async (operation, values) =>
  JSON.parse(await (await request(operation, values)).text());

/**
 * A request that changes something. The server applies it once, even if the reader has to repeat
 * it, and refuses it if `basis` no longer holds.
 * @type {<T>(operation: string, values?: object, basis?: object) => Promise<T>}
 */
export async function act(operation, values = {}, basis = {}) {
  const action = JSON.stringify([operation, values]);
  if (unconfirmed?.action !== action) {
    unconfirmed = { action, id: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  }
  const ifSilent =
    "The server doesn't answer, so that may not have been saved. Try again: it won't count twice.";
  const sent = { ...values, ...basis, id: unconfirmed.id, seen };
  return JSON.parse(await (await request(operation, sent, ifSilent)).text());
}

/** @type {Store} */
export const httpStore = {
  status: () => ask("status"),
  next: (filters, skipped) => ask("next", { filters, skipped }),
  card: (row, labels, goal = "") => ask("card", { row, labels, goal }),
  find: (filters, limit) => ask("find", { filters, limit }),
  acceptable: (filters) => ask("acceptable", { filters }),
  decide: (step) => act("decide", { step }),
  undo: (number) => act("undo", {}, { number }),
};
