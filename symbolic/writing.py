"""Writes an expression in the grammar of formulas, so that the checker can read it back."""

from typing import Any

from sympy.printing.str import StrPrinter


class _Printer(StrPrinter):
    def _print_Exp1(self, expr: Any) -> Any:
        return "exp(1)"

    def _print_Abs(self, expr: Any) -> str:
        return f"sqrt(({self._print(expr.args[0])})**2)"

    def _print_LatticeOp(self, expr: Any) -> str:
        return f"{type(expr).__name__.lower()}({', '.join(sorted(map(self._print, expr.args)))})"


def written(expr: Any) -> str:
    """The expression as the text of a formula."""
    return _Printer().doprint(expr)
