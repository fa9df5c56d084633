// Finds a reason's words in a text. They come lower-cased, as encoders/tokens.py cuts them.

const UNSPACED = /[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\u{20000}-\u{3134f}]/u;

// As Python's casefold: the way through upper case turns "ẞ" and "ß" into "ss".
const fold = (text) =>
  text.normalize("NFKC").toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ");
const isInWord = (letter = "") => /[\p{L}\p{N}_]/u.test(letter) && !UNSPACED.test(letter);

/** The text as strings and mark elements. `wordsOfKind` maps a class name to its words. */
function highlighted(text, wordsOfKind) {
  const letters = text.match(/\P{M}\p{M}*|\p{M}+/gu) ?? [];
  const foldedLetters = letters.map(fold);
  const folded = foldedLetters.join("");
  const letterAt = foldedLetters.flatMap((letter, n) => Array(letter.length).fill(n));
  const joined = (n) => isInWord(letters[n]) && isInWord(letters[n + 1]);

  const kinds = letters.map(() => "");
  for (const [kind, words] of Object.entries(wordsOfKind)) {
    for (const word of words.map(fold)) {
      for (let at = folded.indexOf(word); at >= 0; at = folded.indexOf(word, at + 1)) {
        const [first, last] = [letterAt[at], letterAt[at + word.length - 1]];
        if (!joined(first - 1) && !joined(last)) kinds.fill(kind, first, last + 1);
      }
    }
  }

  const runs = [];
  letters.forEach((letter, n) => {
    if (kinds[n] === kinds[n - 1]) runs.at(-1).text += letter;
    else runs.push({ kind: kinds[n], text: letter });
  });
  return runs.map((run) => (run.kind ? element("mark", { class: run.kind }, run.text) : run.text));
}
