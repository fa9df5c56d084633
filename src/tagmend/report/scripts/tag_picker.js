// The dialog in which any tag is put on a row or taken off it, by typing part of its name.

import { byId, dialogById, element, fill, inputById, onClick } from "./dom.js";
import { fold } from "./highlight.js";
import { tagChip } from "./tags.js";

const MAX_CHOICES = 7;

/**
 * Without case, spaces and hyphens, so that "feature request" finds "feature-request".
 * @param {string} text
 */
const bare = (text) => fold(text).replace(/[\s_./-]/g, "");

/**
 * The labels to offer for what was typed. A new one comes last, so that Enter never invents one
 * by accident.
 * @param {string[]} labels
 * @param {string} typed
 */
function offered(labels, typed) {
  /** @param {string} label */
  const isTyped = (label) => fold(label) === fold(typed);
  /** @param {string} label */
  const distance = (label) => {
    if (isTyped(label)) return -2;
    return bare(label) === bare(typed) ? -1 : bare(label).indexOf(bare(typed));
  };
  const matches = labels.filter((label) => bare(label).includes(bare(typed)));
  const best = matches.sort((a, b) => distance(a) - distance(b)).slice(0, MAX_CHOICES);
  return typed && !best.some(isTyped) ? [...best, typed] : best;
}

/**
 * The dialog is about the row that it names, whatever card comes up behind it.
 * @param {string} name The row's.
 * @param {string[]} tags Those that it has.
 * @param {string[]} known
 * @param {(label: string, has_tag: boolean) => void} set
 */
export function pickTag(name, tags, known, set) {
  const dialog = dialogById("picker");
  const input = inputById("picker-input");
  const labels = [...new Set([...tags, ...known])];
  let choices = offered(labels, "");
  let chosen = -1;

  /** @param {string} label */
  const choose = (label) => {
    dialog.close();
    set(label, !tags.includes(label));
  };
  /** @type {(label: string, n: number) => HTMLElement} */
  const option = (label, n) => {
    const has = tags.includes(label);
    const verb = has ? "Remove" : labels.includes(label) ? "Add" : "Add the new tag";
    const attributes = { role: "option", id: `choice-${n}`, "aria-selected": n === chosen };
    const line = element("li", attributes, `${verb} `, tagChip(label, has ? "remove" : "add"));
    return onClick(line, () => choose(label));
  };
  const draw = () => {
    fill(byId("picker-choices"), choices.map(option));
    input.setAttribute("aria-activedescendant", chosen < 0 ? "" : `choice-${chosen}`);
  };

  fill(byId("picker-row"), name);
  input.value = "";
  input.oninput = () => {
    choices = offered(labels, input.value.trim());
    chosen = input.value.trim() ? 0 : -1;
    draw();
  };
  input.onkeydown = (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (move === undefined || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    if (move) chosen = Math.min(Math.max(chosen + move, 0), choices.length - 1);
    else if (chosen >= 0) choose(choices[chosen]);
    draw();
  };
  draw();
  dialog.showModal();
}
