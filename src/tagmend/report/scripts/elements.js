// The page's data (see content.py), and helpers. The scripts are joined into one module.

const data = JSON.parse(document.getElementById("data").textContent);

const byId = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en").format;
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Strings among the children become text nodes, so the data is never read as HTML. */
function element(name, attributes, ...children) {
  const made = document.createElement(name);
  for (const [attribute, value] of Object.entries(attributes)) made.setAttribute(attribute, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}
