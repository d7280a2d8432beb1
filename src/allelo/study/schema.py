"""The keys of a study file, and their types."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import pydantic
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, JsonValue, Tag
from pydantic_core import ErrorDetails

from allelo import checks

KINDS = ["ordered", "real", "integer", "described"]


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


def _lowered(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


def _number(given: Any) -> Any:
    if type(given) not in (int, float):
        raise ValueError(f"must be a number, without quotes, not {given!r}")
    return given


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is no regular expression: {error}") from None
    return pattern


def _kind_of_variable(given: Any) -> str | None:
    if not isinstance(given, dict):
        return "<list>" if isinstance(given, list) else None
    return next((f"<{kind}>" for kind in KINDS if kind in given), "<steps>")


def _text_or_other(given: Any) -> str:
    return "<text>" if isinstance(given, str) else "<other>"


type OneOrMore[T] = Annotated[list[T], BeforeValidator(_as_list)]
Number = Annotated[int | float, pydantic.PlainValidator(_number)]
Pair = Annotated[list[Number], Field(min_length=2, max_length=2)]
Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0, le=1e9)]
Text = Annotated[str, Tag("<text>")]
Pattern = Annotated[str, AfterValidator(_compiles)]
Values = dict[str, OneOrMore[JsonValue]]  # for each of some variables, some of its values


class Table(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True, extra="forbid", defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, given: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in keys:
                near = keys + KINDS if cls is Steps else keys  # which is what a variable of no known kind is taken for
                hint = checks.suggestion(key.lower(), near) or f"; the keys are {', '.join(near)}"
                raise ValueError(f"has the unknown key {key!r}{hint}")
        return given


class Steps(Table):
    low: Number = Field(alias="from")
    to: Number
    step: Number | None = None


class Ordered(Table):
    ordered: list[JsonValue]


class Real(Table):
    real: Pair
    log: bool = False


class Integer(Table):
    integer: Pair
    log: bool = False


class Described(Table):
    described: Annotated[Text | Annotated[dict[str, JsonValue], Tag("<other>")], Discriminator(_text_or_other)]


Variable = Annotated[
    Annotated[list[JsonValue], Tag("<list>")]
    | Annotated[Steps, Tag("<steps>")]
    | Annotated[Ordered, Tag("<ordered>")]
    | Annotated[Real, Tag("<real>")]
    | Annotated[Integer, Tag("<integer>")]
    | Annotated[Described, Tag("<described>")],
    Discriminator(_kind_of_variable, custom_error_type="variable", custom_error_message="no kind of variable"),
]
Argument = Annotated[Text | Annotated[list[str], Tag("<other>")], Discriminator(_text_or_other)]
Patterns = Annotated[
    Annotated[Pattern, Tag("<text>")] | Annotated[dict[str, Pattern], Tag("<other>")], Discriminator(_text_or_other)
]


class Bounds(Table):
    at_least: Number | None = None
    at_most: Number | None = None


class Sum(Bounds):
    weights: dict[str, JsonValue]


class Counted(Table):
    value: JsonValue
    at_least: int = 0
    at_most: int | None = None
    among: list[str] | None = None


class Run(Table):
    """The options that go to `optimize` as they are."""

    method: Annotated[str, BeforeValidator(_lowered)] | None = None
    budget: Count | None = None
    time_limit: Seconds | None = None
    target: Number | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    batch_size: Count | None = None
    noisy: bool | None = None
    workers: Count | None = None


class File(Run):
    direction: Annotated[Literal["minimize", "maximize"], BeforeValidator(_lowered)] | None = None
    minimize: OneOrMore[str] = []
    maximize: OneOrMore[str] = []
    limits: dict[str, Bounds] = {}

    variables: Annotated[dict[str, Variable], Field(min_length=1)]
    when: dict[str, OneOrMore[Values]] = {}
    forbid: OneOrMore[Values] = []
    count: OneOrMore[Counted] = []
    sum: OneOrMore[Sum] = []
    start: OneOrMore[dict[str, JsonValue]] = []
    previously: dict[str, JsonValue] = {}

    command: Annotated[list[Argument], Field(min_length=1)] | None = None
    stdin: bool | None = None
    score: Annotated[Literal["last", "time"], BeforeValidator(_lowered)] = "last"
    elapsed: str | None = None
    pattern: Patterns | None = None
    success: Annotated[OneOrMore[int], Field(min_length=1)] = [0]
    repeats: Count = 1
    timeout: Seconds | None = None

    columns: dict[str, str] = {}
    pending: OneOrMore[str] = []
    failed: OneOrMore[str] = []


SECTIONS = ["variables", "when", "limits", "columns"]
WANTED = {
    "bool_type": "true or false, without quotes",
    "int_type": "a whole number, without quotes",
    "float_type": "a number, without quotes",
    "string_type": "a text in quotes",
    "list_type": "a list, in [ ]",
    "dict_type": 'a table, such as { codec = "zstd" }',
    "model_type": "a table, such as { at_most = 3 }",
    "variable": "a list, { real = [0, 1] }, { integer = [1, 9] }, { ordered = [4, 16, 64] } or { described = 'a.csv' }",
}


def parse(table: dict[str, Any]) -> File:
    try:
        return File.model_validate(table)
    except pydantic.ValidationError as error:
        raise ValueError(_explained(error.errors()[0])) from None


def _explained(error: ErrorDetails) -> str:
    """Pydantic's error in the words of the study file."""
    keys = list(_keys(error["loc"]))
    where = ".".join(keys) or "the file"
    if keys == ["variables"]:
        return 'a [variables] section is needed, with lines such as codec = ["lz4", "zstd"]'
    if len(keys) == 2 and keys[1] in File.model_fields and keys[0] in SECTIONS:  # in TOML, it belongs to the section
        return f"{keys[1]} stands under [{keys[0]}]; move it to the top of the file"
    if keys[:1] == ["command"]:
        return 'command must be a list of texts, one an argument, such as ["python", "measure.py", "{level}"]'
    if error["type"] == "missing":
        return f"{'.'.join(keys[:-1])} needs the key {keys[-1]!r}"
    if error["type"] == "value_error":
        return f"{where} {error['ctx']['error']}"
    if error["type"] == "invalid-json-value":
        return f"{where} holds a date or a time; put it in quotes"
    if error["type"] in WANTED:
        return f"{where} must be {WANTED[error['type']]}, not {error['input']!r}"
    return f"{where} {re.sub(r'^[A-Z][a-z]+ should', 'must', error['msg']).replace(' after validation', '')}"


def _keys(location: tuple[int | str, ...]) -> Iterator[str]:
    """Without places in lists, and the tags of alternatives."""
    return (key for key in location if isinstance(key, str) and not re.fullmatch(r"<\w+>|list|dict", key))
