"""Parse a formula's text into its tree. An error reprints the text and marks the token."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

from featwright.errors import InputError, did_you_mean
from featwright.formulas.operator import Operator
from featwright.formulas.operators import OPERATORS, call
from featwright.formulas.tree import (
    KEYWORDS,
    PRECEDENCE,
    TIGHTEST,
    Call,
    Column,
    Constant,
    Formula,
    depth,
    operator_names,
)
from featwright.formulas.window import (
    ARITHMETIC,
    COMPARISONS,
    OPTIONS,
    STATISTICS,
    Condition,
    Field,
    Span,
    Window,
    fields_in,
    flaw_of,
)

MAX_LENGTH = 20_000
# A plan spells out each feature that a formula names, so what it saves may be far longer.
MAX_SAVED_LENGTH = 1_000_000
MAX_DEPTH = 60

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<word>[^\W\d]\w*)
      | (?P<column>`(?:[^`]|``)*`)
      | (?P<text>"(?:[^"\\]|\\.)*"|'[^']*')
      | (?P<sign>\*\*|[=!<>]=|\S)""",
    re.VERBOSE,
)
_TYPOGRAPHIC = {"×": "*", "÷": "/", "−": "-", "**": "^"}
_INEQUALITIES = ("<", "<=", ">", ">=")
_BY_SYMBOL = {operator.symbol: operator for operator in OPERATORS.values() if operator.symbol}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse(
    text: str,
    operators: Mapping[str, Operator] = OPERATORS,
    names: Mapping[str, Formula] | None = None,
    *,
    saved: bool = False,
    ahead: bool = False,
) -> Formula:
    """Read a formula. A column whose name is not one word goes in backticks.

    Args:
        names: The formula that each name stands for. If given, any other name is an error.
        saved: Whether the text is a formula's own `str`, as in a plan. It may then be longer, and
            `a < b < c` in it is `(a < b) < c`.
        ahead: Whether a window may look ahead, by `next=`.

    >>> print(parse("weight/ square( `height (m)` )"))
    weight / square(`height (m)`)
    """
    if not isinstance(text, str):
        raise InputError(f"A formula is text, such as 'a / b', and {text!r} is not.")
    max_length = MAX_SAVED_LENGTH if saved else MAX_LENGTH
    if len(text) > max_length:
        raise InputError(f"A formula may have {max_length:,} characters; this has {len(text):,}.")
    return _Parser(text, operators, names, saved=saved, ahead=ahead).formula()


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        word = match.group()
        kind = "sign" if word in KEYWORDS else str(match.lastgroup)
        tokens.append(_Token(kind, _TYPOGRAPHIC.get(word, word), match.start()))
    return [*tokens, _Token("end", "", len(text))]


def _without_backticks(column: _Token) -> str:
    return column.text[1:-1].replace("``", "`")


class _Parser:
    """Parses one formula by precedence climbing."""

    def __init__(
        self,
        text: str,
        operators: Mapping[str, Operator],
        names: Mapping[str, Formula] | None,
        *,
        saved: bool,
        ahead: bool,
    ) -> None:
        self.saved, self.ahead = saved, ahead
        self.in_window = False
        self.text = text
        self.names = names
        self.operators = operators
        self.tokens = _tokens(text)[::-1]

    def formula(self) -> Formula:
        result = self._expression(0, 0)
        if self.tokens[-1].kind != "end":
            hint = "a column whose name is not one word goes in backticks"
            self._fail(self.tokens[-1], f"Expected an operator or the end ({hint})")
        self._check_depth(depth(result))
        return result

    def _expression(self, level: int, nesting: int) -> Formula:
        self._check_depth(nesting)
        left, previous = self._operand(nesting), ""
        while (sign := self.tokens[-1].text) != "not" and PRECEDENCE.get(sign, 0) > level:
            # Whoever writes 1 < x < 5 means a range, and would get (1 < x) < 5, which always holds.
            if sign in _INEQUALITIES and previous in COMPARISONS and not self.saved:
                self._fail(self.tokens[-1], "Join two comparisons with and, as in 1 < x and x < 5")
            previous = self.tokens.pop().text
            left = call(_BY_SYMBOL[sign], left, self._expression(PRECEDENCE[sign], nesting + 1))
            self._check_depth(depth(left))
        return left

    def _operand(self, nesting: int) -> Formula:
        if self._accept("not"):
            return call("not", self._expression(PRECEDENCE["not"], nesting + 1))
        if self._accept("-"):
            operand = self._expression(TIGHTEST, nesting + 1)
            if isinstance(operand, Constant) and not isinstance(operand.value, str):
                return Constant(-operand.value)
            return call("multiply", -1.0, operand)
        base = self._atom(nesting)
        if self._accept("^"):
            return call("power", base, self._expression(TIGHTEST, nesting + 1))
        return base

    def _atom(self, nesting: int) -> Formula:
        token = self.tokens.pop()
        match token.kind:
            case "number":
                return Constant(self._number(token))
            case "text":
                return Constant(self._unquoted(token))
            case "column" | "word" if self.in_window:
                return self._field(token)
            case "column":
                return self._named(token, _without_backticks(token))
            case "word" if self._is_statistic(token.text) and self._accept("("):
                return self._window(token, nesting)
            case "word" if self._accept("("):
                return self._call(token, nesting)
            case "word":
                return self._named(token, token.text)
        if token.text != "(":
            self._fail(token, "Expected a column, a number or an opening bracket")
        inside = self._expression(0, nesting + 1)
        self._close()
        return inside

    def _is_statistic(self, word: str) -> bool:
        """Whether a word names a window's statistic, and no operator of the user's own."""
        return word in STATISTICS and word not in self.operators

    def _named(self, token: _Token, name: str) -> Formula:
        if self.names is None:
            return Column(name)
        if name not in self.names:
            self._fail(token, f"There is no column {name!r}", did_you_mean(name, self.names))
        return self.names[name]

    def _call(self, name: _Token, nesting: int) -> Call:
        operator = self.operators.get(name.text)
        if operator is None:
            hint = did_you_mean(name.text, [*self.operators, *STATISTICS])
            self._fail(name, f"There is no operator {name.text!r}", hint)
        args = [self._expression(0, nesting + 1)]
        while self._accept(","):
            args.append(self._expression(0, nesting + 1))
        self._close()
        least, most = len(operator.inputs), len(operator.inputs) + operator.repeats
        if not least <= len(args) <= most:
            count = f"{least} to {most}" if operator.repeats else str(least)
            self._fail(name, f"{name.text} takes {count} input(s), not {len(args)}")
        return Call(operator, tuple(args))

    def _window(self, statistic: _Token, nesting: int) -> Window:
        """Parse a window such as `mean_of(orders.amount, within="30D")`, after its bracket."""
        table, column = self._source(nesting)
        options: dict[str, Any] = {}
        while self._accept(","):
            option = self.tokens.pop()
            if option.text not in OPTIONS or option.text in options or not self._accept("="):
                self._fail(option, f"Expected one of {'=, '.join(OPTIONS)}=, each once at most")
            options[option.text] = self._option(option, table)
        self._close()
        window = Window(statistic.text, table, column, **options)
        if flaw := flaw_of(window):
            self._fail(statistic, flaw)
        return window

    def _source(self, nesting: int) -> tuple[str, str | Call | None]:
        """Parse a table, one of its columns, or arithmetic on such columns."""
        first = self.tokens[-1]
        if first.kind == "end" or self.tokens[-2].text in (",", ")", ""):
            return self._name(), None
        self.in_window = True
        value = self._expression(0, nesting + 1)
        self.in_window = False
        if isinstance(value, Field):
            return value.table, value.column
        fields = fields_in(value)
        if not (isinstance(value, Call) and fields and operator_names([value]) <= ARITHMETIC):
            self._fail(first, "A window takes a table, a column, or columns joined by + - * /")
        if any(isinstance(p, Constant) and isinstance(p.value, str) for p in value.below):
            self._fail(first, "Arithmetic takes no text")
        return fields[0].table, value

    def _field(self, table: _Token) -> Field:
        self.tokens.append(table)
        name = self._name()
        if not self._accept("."):
            self._fail(table, "Inside a window, name each column with its table, as in lines.price")
        return Field(name, self._name())

    def _option(self, option: _Token, table: str) -> Any:
        if option.text == "by":
            return self._names()
        if option.text in ("per", "via"):
            return self._name()
        if option.text == "next" and not self.ahead:
            self._fail(option, "next= looks into the future, so only a question's target takes it")
        if option.text == "where":
            conditions = [self._condition(table)]
            while self._accept("and"):
                conditions.append(self._condition(table))
            if self.tokens[-1].text == "or":
                self._fail(self.tokens[-1], "Conditions are joined by and, and never by or")
            return tuple(conditions)
        token, value = self.tokens[-1], self._literal()
        if option.text != "last":
            try:
                return Span.read(value)
            except InputError as error:
                self._fail(token, str(error).removesuffix("."))
        if isinstance(value, str) or value % 1 or not 1 <= value < 2**31:
            self._fail(token, "last= takes a whole number of rows")
        return int(value)

    def _condition(self, table: str) -> Condition:
        first = self._name()
        field = Field(first, self._name()) if self._accept(".") else Field(table, first)
        if (sign := self.tokens.pop()).text not in COMPARISONS:
            self._fail(sign, f"Expected one of {' '.join(COMPARISONS)}")
        return Condition(field, sign.text, self._literal())

    def _literal(self) -> float | str:
        sign, token = -1 if self._accept("-") else 1, self.tokens[-1]
        if token.kind == "number":
            return sign * self._number(self.tokens.pop())
        if token.kind != "text" or sign < 0:
            self._fail(token, "Expected a number, or text in quotes")
        return self._unquoted(self.tokens.pop())

    def _names(self) -> tuple[str, ...]:
        if not self._accept("("):
            return (self._name(),)
        names = [self._name()]
        while self._accept(","):
            names.append(self._name())
        self._close()
        return tuple(names)

    def _name(self) -> str:
        token = self.tokens.pop()
        if token.kind not in ("word", "column"):
            self._fail(token, "Expected the name of a table or a column")
        return token.text if token.kind == "word" else _without_backticks(token)

    def _number(self, token: _Token) -> float:
        if not math.isfinite(number := float(token.text)):
            self._fail(token, "This number is too large")
        return number

    def _unquoted(self, token: _Token) -> str:
        try:
            return json.loads(token.text) if token.text[0] == '"' else token.text[1:-1]
        except ValueError:
            self._fail(token, "This text has a bad escape; write a backslash as \\\\")

    def _accept(self, sign: str) -> bool:
        found = self.tokens[-1].kind == "sign" and self.tokens[-1].text == sign
        if found:
            self.tokens.pop()
        return found

    def _close(self) -> None:
        if not self._accept(")"):
            self._fail(self.tokens[-1], "Expected a closing bracket")

    def _check_depth(self, nesting: int) -> None:
        if nesting > MAX_DEPTH:
            self._fail(self.tokens[-1], f"A formula may nest {MAX_DEPTH} deep, and this is deeper")

    def _fail(self, token: _Token, problem: str, hint: str = "") -> NoReturn:
        start = max(0, token.start - 60)
        marker = " " * (token.start - start) + "^" * min(max(len(token.text), 1), 40)
        raise InputError(f"{problem}.{hint}\n  {self.text[start : token.start + 40]}\n  {marker}")
