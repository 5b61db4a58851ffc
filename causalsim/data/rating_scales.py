"""The order of common English rating words, such as those of a Likert scale."""

import re
from collections.abc import Iterable

_MIDPOINT = "neutral|undecided|neither"


def _build_bipolar_scale(negative: str, positive: str) -> str:
    modifiers = (
        ("extremely", "completely", "totally"),
        ("very", "strongly", "definitely"),
        ("mostly", "quite"),
        ("",),
        ("moderately",),
        ("somewhat", "fairly", "rather", "partly", "tend to"),
        ("slightly", "a little", "mildly"),
    )
    negatives, positives = (
        [
            "|".join(f"{modifier} {word}|{word} {modifier}" if modifier else word for modifier in group)
            for group in modifiers
        ]
        for word in (negative, positive)
    )
    midpoint = f"{_MIDPOINT}|neither {negative} n?or {positive}|neither {positive} n?or {negative}"
    return ", ".join([*negatives, midpoint, *reversed(positives)])


def _build_intensity_scale(word: str) -> str:
    return (
        f"not at all|not {word} at all|not at all {word}, not {word}, not (very|so|too) {word}, "
        f"(slightly|a little)( {word})?, somewhat( {word})?, (moderately|fairly)( {word})?, {word}, "
        f"quite( {word})?, very( {word})?, (extremely|completely)( {word})?"
    )


# Each scale lists regular expressions for its levels, from the lowest to the highest.
_SCALES = [
    scale.split(", ")
    for scale in (
        _build_bipolar_scale("disagree", "agree"),
        _build_bipolar_scale("(dis|un)satisfied", "satisfied"),
        *(_build_bipolar_scale(f"un{word}", word) for word in ("likely", "important", "happy", "comfortable")),
        _build_bipolar_scale("inaccurate", "accurate"),
        _build_bipolar_scale("negative", "positive"),
        _build_bipolar_scale("oppose", "(support|favou?r)"),
        _build_bipolar_scale("(difficult|hard)", "easy"),
        _build_intensity_scale("(important|likely|satisfied|happy|confident|interested|concerned|worried|useful)"),
        "never, almost never|hardly ever|very rarely, rarely|seldom, occasionally, sometimes, fairly often, "
        "often|frequently, very (often|frequently), usually|most of the time, almost always, always|all the time",
        "never, yearly|annually, quarterly, monthly, weekly, daily",
        "not at all, several days, more than half the days, nearly every day",
        "not at all|none, very little, a little( bit)?|slightly, some(what)?, moderately|a moderate amount, "
        "quite a (bit|lot), a lot|much, very much|a great deal, extremely",
        "terrible, very (poor|bad), poor|bad, below average, fair, average|ok|okay|neutral, above average, good, "
        "very good, excellent",
        "none, very low, low, medium|moderate|middle|mid|average|normal, high, very high",
        "none|absent, minimal, mild, moderate, moderately severe, severe, very severe|extreme",
        "very small, small, medium, large, very large",
        "much worse, worse, (somewhat|slightly) worse, (about )?(the )?same|no change|unchanged, "
        "(somewhat|slightly) better, better, much better",
    )
]
MAX_SPELLINGS = 60
_NUMBER_PREFIX_PATTERN = re.compile(r"^\d+ ?[-–=.:)] ?")
_NONRESPONSE_PATTERN = re.compile(
    r"(i )?(don['’]?t|do not) know|not applicable|does not apply|no answer|no response|refus(ed|al)|missing"
    r"|(i )?prefer not to (say|answer)"
)


def normalize_label(label: object) -> str:
    """Return `label` without letter case, and with single spaces in place of runs of white space and underscores."""
    return " ".join(str(label).replace("_", " ").casefold().split()) or str(label)


def is_nonresponse(label: object) -> bool:
    """Return whether `label` is an answer such as "Don't know", which has no position on a rating scale."""
    return bool(_NONRESPONSE_PATTERN.fullmatch(_NUMBER_PREFIX_PATTERN.sub("", normalize_label(label))))


def find_rating_order(labels: Iterable[str]) -> list[str] | None:
    """Return the normalized `labels` from lowest to highest, or None unless they are distinct levels of one scale."""
    if not 2 <= len(words := set(map(normalize_label, labels))) <= MAX_SPELLINGS:
        return None
    for scale in _SCALES:
        ranks: dict[int, str] = {}
        for word in words:
            phrase = _NUMBER_PREFIX_PATTERN.sub("", word)
            rank = next((rank for rank, pattern in enumerate(scale) if re.fullmatch(pattern, phrase)), None)
            if rank is None or ranks.setdefault(rank, word) != word:
                break
        else:
            return [ranks[rank] for rank in sorted(ranks)]
    return None
