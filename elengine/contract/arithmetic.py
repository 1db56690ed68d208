"""The request field for an arithmetic expression in columns."""

from typing import Annotated

from pydantic import AfterValidator, Field

from elengine.contract.fields import ColumnName, FormulaText


class ColumnArithmeticText(FormulaText):
    """An arithmetic expression in columns, such as log(days / 365)."""


class ColumnOrArithmeticText(ColumnName):
    """A column's name or, if no column has that name, an arithmetic expression in columns."""


ColumnOrArithmetic = Annotated[str, AfterValidator(ColumnOrArithmeticText)]
ColumnArithmetic = Annotated[str, Field(min_length=1), AfterValidator(ColumnArithmeticText)]
