"""One-liners: a job whose mapper is an expression from the command line."""

import ast
import importlib
import linecache
import re
import sys
import typing
from collections.abc import Callable, Iterator
from typing import Any

from . import _host, _inputs, _task
from ._pairs import Fold

FILE = "<expr>"
NUMBER = re.compile(r"\s*[-+]?\d*\.?\d+\s*")
INPUTS: dict[str, Callable[[], _inputs.Input[Any]]] = {
    "lines": _inputs.lines,
    "csv": _inputs.csv,
    "tsv": _inputs.tsv,
    "jsonl": _inputs.jsonl,
    "parquet": _inputs.parquet,
    "avro": _inputs.avro,
}
FOLDS = (*typing.get_args(Fold), "distinct", "sort")
FOLDS_OF_KEYS = ("count", "distinct", "sort")  # which need no value


def declare(text: str, fold: str, records: str) -> None:
    if records not in INPUTS:
        raise ValueError(f"there are no records {records!r}: choose {', '.join(INPUTS)}")
    folds: Any = fold.split(",") if fold else []
    for name in folds:
        if name not in FOLDS or (len(folds) > 1 and name in ("distinct", "sort")):
            raise ValueError(f"there is no fold {name!r}: choose {', '.join(FOLDS)}")
    evaluate = compile_expression(text, "line" if records == "lines" else "row")
    split = splitter([] if fold in FOLDS_OF_KEYS else folds)

    def mapper(record: object) -> list[tuple[object, object]] | None:
        result = evaluate(record)
        if result is None or result is False:
            return None
        if result is True or isinstance(result, re.Match):
            return [split(record)]
        if isinstance(result, list | Iterator):
            return [split(item) for item in result]
        return [split(result)]

    pairs = INPUTS[records]().map(mapper)
    if fold in ("distinct", "sort"):
        pairs = getattr(pairs, fold)()
    elif folds:
        pairs = pairs.aggregate(*folds)
    _task.run(pairs, about=text)


def splitter(folds: list[str]) -> Callable[[Any], tuple[object, object]]:
    """Returns a function that takes a value for each fold from the end of a result, and makes the key of the rest."""
    values = len(folds)
    compared = [at for at, name in enumerate(folds) if name in ("min", "max")]

    def split(result: Any) -> tuple[object, object]:
        fields = result if isinstance(result, tuple) else (result,)
        if len(fields) < values:
            raise ValueError(f"there are {values} folds, and the expression gave only {result!r}")
        key, value = fields[:-values], fields[-values:]
        for at in compared:
            if isinstance(value[at], str) and NUMBER.fullmatch(value[at]):
                raise TypeError(f"{value[at]!r} is text, in which 9 comes after 10: use int() or float()")
        return (key[0] if len(key) == 1 else key or None), (value[0] if values == 1 else value)

    return split if values else lambda result: (result, None)


def compile_expression(text: str, argument: str) -> Callable[[object], object]:
    text = text.strip()
    linecache.cache[FILE] = (len(text), None, text.splitlines(keepends=True), FILE)
    body = ast.parse(text, FILE, "eval").body
    names = {node.id for node in ast.walk(body) if isinstance(node, ast.Name)}
    scope: dict[str, Any] = {name: importlib.import_module(name) for name in modules_in(body)}
    scope |= {"words": _host.words, "Decimal": importlib.import_module("decimal").Decimal}
    takes_fields = argument == "line" and "f" in names
    function: Any = ast.parse(f"lambda {argument}{', f' * takes_fields}: None", FILE, "eval")
    function.body.body = body
    evaluate: Callable[..., object] = eval(compile(function, FILE, "eval"), scope)
    if takes_fields:
        return lambda line: evaluate(line, _host.words(typing.cast(str, line)))
    return evaluate


def modules_in(body: ast.AST) -> set[str]:
    """Returns the standard modules whose members the expression names, as in `json.loads`."""
    owners = {node.value.id for node in ast.walk(body) if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)}
    bound = {node.id for node in ast.walk(body) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return (owners - bound) & sys.stdlib_module_names
