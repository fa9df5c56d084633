"""The words of a Markdown or MDX text, without its markup.

A Markdown parser knows none of the template languages that sites mix in, and is far slower.
Besides, the keys in decisions files are hashes of this text, so it must not change with the
version of a library. No pattern may scan far ahead and then fail: that takes quadratic time.
"""

import html
import re

_FENCE = re.compile(
    r"^[ \t>]*(`{3,}+|~{3,}+)[^`\n]*$(.*?)(?:^[ \t>]*\1[`~]*[ \t]*$|\Z)", re.M | re.S
)
_CODE = re.compile(r"(?<![`\\])(`{1,2})(?!`)([^\n]{1,500}?)\1")
_LINK_TARGET = r"(?:\((?:[^()\n]|\([^()\n]*+\))*+\)|\[[^\[\]\n]*+\])"
# Each rule has some strings of which a text must hold one, since most texts need few of the rules.
_RULES = [
    (signs, re.compile(pattern, re.MULTILINE), replacement)
    for signs, pattern, replacement in [
        # Comments, scripts and styles
        (["<!--"], r"(?s)<!--.*?(?:-->|\Z)", " "),
        (["{/*"], r"(?s)\{/\*.*?(?:\*/\}|\Z)", " "),
        (["%%"], r"%%(?:[^%]|%(?!%))*+%%", " "),
        (["<script", "<style"], r"(?s)^[ \t]*<(script|style)\b.*?(?:</\1>|\Z)", " "),
        # MDX's imports and exports
        (["import "], r"""^import (?:[\w\s{},*]{1,500} from )?["'][^\n]*""", ""),
        (["export "], r"^export (?:const|let|default|function)\b[^\n]*(?:\n[^\n]+)*+", ""),
        # Shortcodes and templates, kramdown's attributes, and the ids of headings
        (["{"], r"\{\{[^{}]*+\}\}|\{%[^{}]*%\}|\{[:#][^{}\n]*+\}", " "),
        # HTML and JSX
        (["<"], r"</?(?:a|b|i|em|strong|code|span)(?:\s[^<>]*+)?>", ""),
        (["<"], r"</?[A-Za-z][\w.-]*+(?:\s(?:=>|[^<>])*+)?/?>|<https?://[^<>\s]*+>", " "),
        # Links, images and footnotes
        (["]:"], r"^ {0,3}\[[^\[\]^\n]++\]:[ \t]*\n?[ \t]*\S++(?:[ \t]+[\"'(].*)?$", ""),
        (["[^"], r"\[\^[^\[\]\s]++\]:?", ""),
        (["[["], r"!\[\[[^\[\]\n]*+\]\]|\[\[(?:[^\[\]|\n]*+\|)?([^\[\]\n]*+)\]\]", r"\1"),
        (["!["], rf"!\[([^\[\]]*+)\]{_LINK_TARGET}", r"\1"),
        (["](", "]["], rf"\[([^\[\]]*+)\]{_LINK_TARGET}", r"\1"),
        # Rules, underlines and the lines of tables
        (["--", "==", "**", "__"], r"^[-=*_|: \t]{3,}+$", ""),
        (["|"], r"(?<!\S)\|(?!\S)", " "),
        # What starts a heading, a quotation, a callout or an item
        (
            ["\n"],
            r"\n[ \t]*+(?:>[ \t]*|(?:#{1,6}|[-*+]|\d{1,3}[.)]|\[[ xX]\])[ \t]+|\[!\w+\]|:::\w*)+",
            "\n",
        ),
        # Emphasis
        (["*"], r"(?<![\\*])(\*{1,3})(?=[^\s*])([^*]{1,500}+)(?<=\S)\1", r"\2"),
        (["**"], r"\*\*(?=\S)|(?<=\S)\*\*", ""),
        (["_"], r"(?<![\\\w])(_{1,3})(?=[^\s_])([^_]{1,500}+)(?<=\S)\1(?!\w)", r"\2"),
        (["~~"], r"~~", ""),
        (["\\"], r"\\([!-/:-@\[-`{-~])", r"\1"),
    ]
]
_PARAGRAPH_END = re.compile(r"\n[ \t]*\n")
_SET_ASIDE = "\0"
_DIRECTIVE = re.compile(
    r"^[ \t]*+(?::[\w-]++:(?!\S)|\w++::|#\+|\.\. |//|[-=~^#*+]{3,}+\s*$)[^\r\n]*+|^[=*]++ ",
    re.MULTILINE,
)
_LINK = re.compile(
    r"\[\[[^\[\]]++\]\[([^\[\]]++)\]\]|`([^`<>]++)<[^`<>]++>`_+|(?<!\S)(?:https?|link):[^\s\[]++\[([^\[\]]*+)\]"
)


def without_directives(text: str) -> str:
    """For reStructuredText, AsciiDoc and Org, whose settings and underlines fill whole lines."""
    return _DIRECTIVE.sub("", _LINK.sub(lambda found: found[found.lastindex or 0], text))


def without_markup(text: str) -> str:
    """One line a paragraph. The contents of code stay, since they often show the subject."""
    code: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        code.append(found[2])
        return f"{_SET_ASIDE}{len(code) - 1}{_SET_ASIDE}"

    text = "\n" + text.replace("\r\n", "\n").replace("\r", "\n").replace(_SET_ASIDE, "")
    if "```" in text or "~~~" in text:
        text = _FENCE.sub(set_aside, text)
    if "`" in text:
        text = _CODE.sub(set_aside, text)
    for signs, pattern, replacement in _RULES:
        for sign in signs:
            if sign in text:
                text = pattern.sub(replacement, text)
                break
    text = html.unescape(text)
    if code:
        text = re.sub(r"\0(\d+)\0", lambda found: code[int(found[1])], text).replace(_SET_ASIDE, "")
    return "\n".join(filter(None, (" ".join(part.split()) for part in _PARAGRAPH_END.split(text))))
