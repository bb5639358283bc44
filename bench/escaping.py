"""Keeps users' names as text in formats that would otherwise interpret them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable

# Each symbol is followed by the name of its command.
_MATH = """
    αalpha βbeta γgamma δdelta εepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi
    πpi ρrho σsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi
    ΠPi ΣSigma ΦPhi ΨPsi ΩOmega ℓell ∞infty ↑uparrow ↓downarrow →rightarrow ←leftarrow
    ↔leftrightarrow ⇒Rightarrow ×times ≤leq ≥geq ≠neq ≈approx ∼sim ∈in ∇nabla ∂partial ∑Sigma
    √surd ∘circ ∗ast ⋆star ⊕oplus ⊗otimes ∆Delta ✓surd
"""
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "\N{MINUS SIGN}": "$-$",
    "\N{PRIME}": "$'$",
    **{word[0]: f"$\\{word[1:]}$" for word in _MATH.split()},
}
_SCRIPTS = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}", "<font>": "%s"}
# pdflatex's default fonts have Latin letters and punctuation, apart from those of the second set.
_BEYOND_PDFLATEX = re.compile("[^\n -~¡-žȘ-ț‐-‖‘’“”†‡•…‰€™]|[«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų]")
# An underscore inside a word, and a bracket that opens no link, mean nothing in Markdown.
_MARKDOWN = re.compile(r"[\\`*|<>&~$#]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])")


def for_latex(text: str) -> str:
    composed = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(map(_latex_character, composed)).replace("--", "-{}-")


def beyond_pdflatex(latex: str) -> str:
    """The characters of escaped text that only LuaLaTeX or XeLaTeX can set."""
    return "".join(dict.fromkeys(_BEYOND_PDFLATEX.findall(latex)))


def _latex_character(character: str) -> str:
    script = _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0])
    if script and character not in _LATEX:
        return script % for_latex(unicodedata.normalize("NFKC", character))
    return _LATEX.get(character, character)


def for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def from_csv(cell: str) -> str:
    """A cell as it was before `csv_text` wrote it."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell


def _is_formula(cell: str) -> bool:
    """Whether a spreadsheet would run it."""
    return cell.lstrip().startswith(("=", "+", "-", "@"))
