"""Reader for Tetrad's background knowledge files."""

import re
from collections.abc import Iterable
from itertools import combinations, permutations, product
from typing import NamedTuple

from causalsim import limits
from causalsim.errors import CausalSimError, build_line_error
from causalsim.formats.file_io import Source, decode_text, read_bytes
from causalsim.graphs.graph import Pair, check_name
from causalsim.graphs.knowledge import Knowledge

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_TOKEN = re.compile(r'"([^"]*)"|(//.*)|([^\s,]+)')
_COMMA_TOKEN = re.compile(r'"([^"]*)"|(//.*)|([^\s,](?:(?!\s//)[^,])*+)')
_HEADER = re.compile(r"/?knowledge(\s++comma)?", re.IGNORECASE)
_TIER_STRUCTURE = re.compile(r"tierstructure(?:\s.*)?", re.IGNORECASE)
_TIER = re.compile(r"([0-9]{1,9})([*-]{0,2})")

type Line = tuple[int, list[str]]


class _Tier(NamedTuple):
    names: list[str]
    flags: set[str]


def read_knowledge(source: Source) -> Knowledge:
    r"""Read background knowledge from a Tetrad knowledge file.

    A tier marked `*` forbids directed edges within it, and one marked `-` those that skip the next tier. Names are
    separated by spaces, tabs or commas, and may be in double quotes. Under `/knowledge comma`, only commas separate
    them. Each `tierstructure` is a further order, and forbids the edges against it. Wildcards are not expanded.

    Parameters
    ----------
    source
        A path or a binary file object.

    Returns
    -------
    Knowledge
        The tiers, and the forbidden and required edges.

    Raises
    ------
    CausalSimError
        If the file is malformed or too large.

    Examples
    --------
    >>> import causalsim as cs
    >>> from io import BytesIO
    >>> cs.read_knowledge(BytesIO(b"/knowledge\naddtemporal\n1 age\n2 mass bp\nrequiredirect\nage mass"))
    Knowledge(tiers=[['age'], ['bp', 'mass']], required=[['age', 'mass']])
    """
    sections, structures = _parse_sections(decode_text(read_bytes(source, limits.KNOWLEDGE_FILE_BYTES)))
    tiers = _parse_tiers(sections["addtemporal"])
    forbidden = _parse_pairs(sections["forbiddirect"]) + _parse_groups(sections["forbiddengroup"])
    required = _parse_pairs(sections["requiredirect"]) + _parse_groups(sections["requiredgroup"])
    _forbid_flagged_pairs(forbidden, tiers)
    for structure in map(_parse_tiers, structures):
        _forbid_flagged_pairs(forbidden, structure)
        for earlier, later in combinations([tier.names for tier in structure if tier.names], 2):
            _extend_pairs(forbidden, product(later, earlier), len(later) * len(earlier))
    return Knowledge([tier.names for tier in tiers], forbidden, required)


def _forbid_flagged_pairs(forbidden: list[Pair], tiers: list[_Tier]) -> None:
    for index, (names, flags) in enumerate(tiers):
        if "*" in flags:
            _extend_pairs(forbidden, permutations(names, 2), len(names) * (len(names) - 1))
        if "-" in flags:
            later_names = [name for tier in tiers[index + 2 :] for name in tier.names]
            _extend_pairs(forbidden, product(names, later_names), len(names) * len(later_names))


def _tokenize_line(line_number: int, line: str, token: re.Pattern[str]) -> list[str]:
    matches = token.findall(line)
    if any(bare.startswith('"') for _, _, bare in matches):
        raise build_line_error(line_number, "A quote is never closed.")
    try:
        return [check_name(quoted or bare.rstrip()) for quoted, comment, bare in matches if not comment]
    except CausalSimError as error:
        raise build_line_error(line_number, error) from None


def _parse_sections(text: str) -> tuple[dict[str, list[Line]], list[list[Line]]]:
    """Return the lines of each of `_SECTIONS`, and those of each tier structure."""
    sections, structures = {name: list[Line]() for name in _SECTIONS}, list[list[Line]]()
    stripped = enumerate(map(str.strip, text.splitlines()), 1)
    lines = ((line_number, line) for line_number, line in stripped if line and not line.startswith("//"))
    line_number, line = next(lines, (1, ""))
    if not (header := _HEADER.fullmatch(" ".join(_tokenize_line(line_number, line, _TOKEN)))):
        raise build_line_error(line_number, "A Tetrad knowledge file opens with a line that says /knowledge.")
    current, has_tiers = None, False
    for line_number, line in lines:
        if _TIER_STRUCTURE.fullmatch(line):
            structures.append(current := [])
            has_tiers = True
            continue
        if header[1] and has_tiers:  # whitespace follows a tier's number even here
            line = re.sub(r"^([\d*-]++)\s", r"\1,", line)
        if not (tokens := _tokenize_line(line_number, line, _COMMA_TOKEN if header[1] else _TOKEN)):
            continue
        if len(tokens) == 1 and (name := tokens[0].lower()) in sections:
            current, has_tiers = sections[name], name == "addtemporal"
        elif current is None:
            expected = ", ".join([*_SECTIONS, "tierstructure"])
            raise build_line_error(line_number, f"Expected one of {expected}, not {tokens[0]!r:.60}.")
        else:
            current.append((line_number, tokens))
    return sections, structures


def _parse_tiers(lines: list[Line]) -> list[_Tier]:
    limits.check_size("tiers", len(lines), limits.NODES)
    tiers: dict[int, _Tier] = {}
    for line_number, (label, *names) in lines:
        if not (match := _TIER.fullmatch(label)):
            raise build_line_error(
                line_number, f"A tier opens with its number, as in 1, 2* or 3-, not with {label!r:.60}."
            )
        tier = tiers.setdefault(int(match[1]), _Tier([], set()))
        tier.names.extend(dict.fromkeys(names).keys() - tier.names)
        tier.flags.update(match[2])
        limits.check_size("names in a tier", len(tier.names), limits.NODES)
    limits.check_size("names in the tiers", sum(len(tier.names) for tier in tiers.values()), limits.NODES)
    return [tiers[line_number] for line_number in sorted(tiers)]


def _parse_pairs(lines: list[Line]) -> list[Pair]:
    for line_number, tokens in lines:
        if len(tokens) != 2:
            raise build_line_error(
                line_number, f"An edge is two names, not {len(tokens)}. Put quotes round a name with spaces."
            )
    return [(a, b) for _, (a, b) in lines]


def _parse_groups(lines: list[Line]) -> list[Pair]:
    """Return the (cause, effect) pairs of the groups. Each group is a line of causes and then a line of effects."""
    if len(lines) % 2:
        raise build_line_error(lines[-1][0], "A group's line of causes must be followed by a line of effects.")
    pairs: list[Pair] = []
    for (_, causes), (_, effects) in zip(lines[::2], lines[1::2], strict=True):
        _extend_pairs(pairs, ((a, b) for a, b in product(causes, effects) if a != b), len(causes) * len(effects))
    return pairs


def _extend_pairs(pairs: list[Pair], new_pairs: Iterable[Pair], count: int) -> None:
    limits.check_size("pairs in the knowledge", len(pairs) + count, limits.KNOWLEDGE_PAIRS)
    pairs.extend(new_pairs)
