"""The two hypotheses: Kerr, and "bumpy", which samples one more deviation."""

from collections.abc import Mapping
from typing import Any

from emrilab.source import DEVIATIONS
from emrilab.validation import InputError, choice

HYPOTHESES = ("kerr", "bumpy")
STRONG = 8.0  # the ln B above which Shen, Cui and Han claim a violation


def tested_deviation(priors: Mapping[str, Any], tested: str | None = None) -> str:
    """The parameter that the bumpy hypothesis adds: `tested`, or else the only deviation with a prior."""
    sampled = [name for name in priors if name in DEVIATIONS]
    if not sampled or len(priors) < 2:
        raise InputError(
            "a Bayes factor needs priors on a deviation, such as eps2, and on at least one other parameter"
        )
    if tested is None and len(sampled) > 1:
        raise InputError(
            f"{' and '.join(sampled)} all have priors: name one as `tested`, or drop the others with null"
        )
    return choice("deviation to be tested", tested or sampled[0], sampled)


def hypotheses(priors: Mapping[str, Any], tested: str | None = None) -> dict[str, dict[str, Any]]:
    """The priors of each hypothesis, from those of the bumpy one."""
    extra = tested_deviation(priors, tested)
    return {"kerr": {name: prior for name, prior in priors.items() if name != extra}, "bumpy": dict(priors)}
