// Every claim that the live page makes about a review, written from the server's one account.

import { counted, number } from "./dom.js";

/** @import { Account, KindOfChange } from "./types.d.ts" */

/** @param {number} share */
const asPercent = (share) => `${Number((100 * share).toFixed(1))}%`;
/** @type {(n: number, one: string, more: string) => string} */
const verb = (n, one, more) => (Math.round(n) === 1 ? one : more);

/** @type {(right: number, asked: number) => string} */
const scoreOf = (right, asked) =>
  `${number(right)} of ${number(asked)} ${verb(right, "was", "were")} right`;

/** @type {(account: Account) => [noun: string, kind: KindOfChange][]} */
const kindsOf = ({ kinds }) => [
  ["removal", kinds.remove],
  ["addition", kinds.add],
];

/** @param {Account} account */
function errorsLeft({ errors_left, untagged }) {
  if (!errors_left) return "";
  const { estimate, low, high } = errors_left;
  const where = untagged.are_apart && untagged.rows ? "in the tagged rows" : "in all";
  return `About ${number(estimate)} left ${where} (${number(low)} to ${number(high)}).`;
}

/** @param {Account} account */
function spotCheckProgress({ kinds: { remove, add } }) {
  const wanted = remove.wanted + add.wanted;
  const done = `${number(remove.right + add.right)} of ${number(remove.asked + add.asked)} right`;
  if (!wanted) return "The spot check has ended.";
  if (!remove.asked && !add.asked) return `A verdict takes at least ${counted(wanted, "answer")}.`;
  return `${done} so far. At least ${number(wanted)} more to go.`;
}

/** @param {Account} account */
function countProgress(account) {
  const { answered, needed, wanted, done } = account.count;
  if (done) return `The count is done. ${errorsLeft(account)}`;
  const estimate = errorsLeft(account) || `The first estimate comes at ${number(needed)}.`;
  return `${number(answered)} of ${number(wanted)} counted. ${estimate}`;
}

/**
 * What is ahead for a goal, in a line.
 * @param {Account} account
 * @param {string | undefined} goal
 */
export function outlook(account, goal) {
  if (goal === "auto") return spotCheckProgress(account);
  if (goal === "estimate") return countProgress(account);
  if (goal === "untagged") return `${counted(account.untagged.rows, "untagged row")} to go.`;
  const errors = account.next_50 < 0.5 ? "no errors" : `about ${counted(account.next_50, "error")}`;
  return `Expect ${errors} in the next 50. ${errorsLeft(account)}`;
}

/**
 * Only the changes that a passed check vouches for are said to rest on a random sample.
 * @type {(noun: string, kind: KindOfChange, account: Account) => string}
 */
function verdict(noun, { check, asked, right, allowed, allowed_by_check }, account) {
  const precision = asPercent(account.precision);
  const score = scoreOf(right, asked);
  const sentences = {
    open: `No spot check covers the ${noun}s yet.`,
    passed:
      `The ${noun}s passed the spot check: ${score}. It allows ${number(allowed_by_check)} more ` +
      `without a look. With ${asPercent(account.confidence)} confidence, at least ${precision} ` +
      "of those are right.",
    failed:
      `The ${noun}s failed the spot check: ${score}, which doesn't show that ${precision} are. ` +
      "Decide them one by one under Find errors.",
    "used up": asked
      ? `Of the ${noun}s that were checked, ${score}. No likely one is left to allow.`
      : `There are no likely ${noun}s to check.`,
  };
  const by_data = allowed - allowed_by_check;
  if (!by_data) return sentences[check];
  return `${sentences[check]} The data alone allows ${counted(by_data, noun)}, with no guarantee.`;
}

/**
 * What the changes rest on that may be made without a look, and why there are no others.
 * @param {Account} account
 */
export function groundsForUnchecked(account) {
  const kinds = kindsOf(account);
  const canCheck = kinds.some(([, kind]) => kind.check === "open");
  if (kinds.every(([, kind]) => kind.check === "open" && !kind.allowed)) {
    return {
      lines: ["No change may be applied without a look, until a spot check allows it."],
      canCheck,
    };
  }
  return { lines: kinds.map(([noun, kind]) => verdict(noun, kind, account)), canCheck };
}

/** @param {Account} account */
function spotCheckResult(account) {
  const kinds = kindsOf(account).map(([, kind]) => kind);
  if (kinds.some(({ check }) => check === "open")) return null;
  const allowed = kinds.reduce((sum, kind) => sum + kind.allowed_by_check, 0);
  let heading = "The spot check is done. It leaves no change to allow.";
  if (allowed) heading = `The spot check allows ${counted(allowed, "change")} without a look.`;
  else if (kinds.some(({ check }) => check === "failed")) {
    const { remove, add } = account.kinds;
    heading = `The spot check has failed: ${scoreOf(remove.right + add.right, remove.asked + add.asked)}.`;
  }
  return [heading, ...groundsForUnchecked(account).lines];
}

/** @param {Account} account */
function countResult({ count, errors_left, untagged }) {
  if (!count.done || !errors_left) return null;
  const { estimate, low, high } = errors_left;
  const lines = [
    `The count is done. About ${counted(estimate, "error")} ${verb(estimate, "is", "are")} left.`,
    `The 90% range is ${number(low)} to ${number(high)}.`,
  ];
  if (untagged.are_apart && untagged.rows) {
    lines.push(
      `That leaves out ${counted(untagged.rows, "untagged row")}, which should get about ` +
        `${counted(untagged.expected_tags, "tag")}.`,
    );
  }
  return lines;
}

/**
 * A heading and its details, or null while the goal isn't met.
 * @param {Account} account
 * @param {string | undefined} goal
 */
export function goalResult(account, goal) {
  if (goal === "auto") return spotCheckResult(account);
  if (goal === "estimate") return countResult(account);
  if (goal === "untagged" && !account.untagged.rows)
    return ["No untagged row is left to ask about."];
  return null;
}
