"""Reads `kube-converge schema` on standard input and writes its options into the module's manual."""

import json
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MANUAL = Path(__file__).resolve().parents[2] / "roles/kube_converge/library/kube_converge.py"

Json = dict[str, Any]


def uses_by_name(schema: Json) -> dict[str, list[tuple[str, Json]]]:
    """Each option's definitions, with the check that each belongs to, if only to one."""
    uses: dict[str, list[tuple[str, Json]]] = {}
    groups = [("", schema["run"]), ("", schema["common"])]
    for check, options in groups + [(name, each["options"]) for name, each in schema["checks"].items()]:
        for option in options:
            uses.setdefault(option["name"], []).append((check, option))
    return uses


def description(uses: list[tuple[str, Json]]) -> Iterator[str]:
    checks_by_text: dict[str, list[str]] = {}
    for check, option in uses:
        text = re.sub("`([^`]*)`", r"C(\1)", option["help"])
        if len(uses) > 1 and option["default"] is not None:
            text += f" The default is V({option['default']})."
        checks_by_text.setdefault(text, []).extend([f"V({check})"] if check else [])
    for text, checks in checks_by_text.items():
        yield f"With {' or '.join(checks)}: {text}" if checks else text


def wrapped(quoted: str) -> str:
    """An item of a description. YAML reads a line break in quotes as a space."""
    return textwrap.fill(
        quoted,
        110,
        initial_indent="      - ",
        subsequent_indent=" " * 8,
        break_long_words=False,
        break_on_hyphens=False,
    )


def options_yaml(schema: Json) -> Iterator[str]:
    yield "options:"
    options = uses_by_name(schema)
    for name, uses in options.items():
        option, lines = uses[0][1], list(description(uses))
        if name == "check":
            lines += [f"V({check}): {each['summary']}." for check, each in schema["checks"].items()]
        yield f"  {name}:"
        yield "    description:"
        yield from (wrapped(json.dumps(line)) for line in lines)
        types = {use["type"] for _, use in uses}
        is_raw = len(types) > 1 or "duration" in types
        yield f"    type: {'raw' if is_raw else option['type']}"
        if types == {"list"}:
            yield f"    elements: {'dict' if name == 'checks' else 'str'}"
        if len(uses) == 1 and option["default"] is not None:
            yield f"    default: {option['default']}"
        # An alias in one check may be an option of another, which ansible-doc cannot show.
        for key, taken in (("choices", {}), ("aliases", options)):
            if words := dict.fromkeys(word for _, use in uses for word in use[key] if word not in taken):
                yield f"    {key}: [{', '.join(words)}]"


if __name__ == "__main__":
    before, _, rest = MANUAL.read_text().partition("\noptions:")
    options = "\n".join(options_yaml(json.load(sys.stdin)))
    MANUAL.write_text(f"{before}\n{options}" + rest[rest.index('\n"""') :])
