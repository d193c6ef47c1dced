"""Taking one field's text from JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from nextword.core.errors import NextwordError


def field_values(
    blocks: Iterable[str], field: str, name: str, first_line: int = 1
) -> Iterator[list[str]]:
    """Yield the field's values for each block of lines, skipping blank lines."""
    for block in blocks:
        lines = block.split("\n")[:-1]
        numbered = enumerate(lines, first_line)
        if values := [
            value_of(line, field, name, number) for number, line in numbered if line.strip()
        ]:
            yield values
        first_line += len(lines)


def refuse_records(block: str, name: str) -> None:
    """Refuse JSON Lines read as plain text, so that no model learns the JSON syntax."""
    if record := first_record(block):
        raise NextwordError(
            f"{name} is JSON Lines. Name the field that holds the text with --field; the keys are: "
            f"{_keys(flattened(record))}. To read it as plain text, give --field ''."
        )


def first_record(block: str) -> dict[str, Any] | None:
    """Return the first record, or None if the text does not start like JSON Lines."""
    records = [_parsed(line) for line in block.lstrip().split("\n", 3)[:3] if line.strip()]
    is_json_lines = records and all(record and isinstance(record, dict) for record in records)
    return records[0] if is_json_lines else None


def record_of(line: str, name: str, number: int) -> dict[str, Any]:
    record = _parsed(line)
    if not isinstance(record, dict) and line.lstrip().startswith("["):
        raise NextwordError(
            f"{name}, line {number}: this opens a JSON array. Put each of its objects on a line "
            "of its own, as `jq -c '.[]'` does."
        )
    if not isinstance(record, dict):
        raise NextwordError(
            f"{name}, line {number}: this is not a JSON object. Fix the line, so that each "
            "has one whole object; plain text takes no --field."
        )
    return record


def flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Flatten one level: `{"translation": {"de": ...}}` gives the field `translation.de`."""
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            fields |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            fields[key] = value
    return fields


def value_of(line: str, field: str, name: str, number: int) -> str:
    record = record_of(line, name, number)
    if field not in record:
        record = flattened(record)
    if field not in record:
        problem = f"there is no field {field!r}. Give --field one of the keys: {_keys(record)}"
    elif isinstance(text := record[field], str):
        return text
    else:
        problem = f"the field {field!r} holds {json.dumps(text):.40}, not text. Fix the line"
    raise NextwordError(f"{name}, line {number}: {problem}.")


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _keys(record: dict[str, Any]) -> str:
    return ", ".join(map(repr, record))
