"""A verdict on each claim of Shen, Cui and Han, computed from the converged rows of the study."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pandas as pd

from emrilab.inference.hypotheses import STRONG
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.loading import read_table
from emrilab.study.published import follows_paper
from emrilab.study.tables import Outcome

_OFTEN = 0.05  # a claim about what happens holds if it does in this share of noise draws


class Claim(NamedTuple):
    """`rows` picks the injections that bear on it; `test` says whether it holds, and what was measured.

    `often` takes the error rates of those injections, and all of them: it gives the highest rate of what is claimed.
    """

    name: str
    published: str
    criterion: str
    figure: str
    rows: Callable[[str, float, float], bool]  # of the waveform, ε₂ and SNR
    test: Callable[[list[Outcome]], tuple[bool, str]]
    often: Callable[[pd.DataFrame, pd.DataFrame], tuple[float, str]] | None = None


def span(values: Iterable[float], form: str = ".1f") -> str:
    texts = [format(value, form) for value in sorted(values)]
    return (
        "not measured" if not texts else texts[0] if texts[0] == texts[-1] else f"{texts[0]} to {texts[-1]}"
    )


def _confusion(outcomes: list[Outcome]) -> tuple[bool, str]:
    kerr, bumpy = (
        [o.comparison.ln_b for o in outcomes if bool(o.label["eps2"]) == bump] for bump in (False, True)
    )
    wrong = sum(ln_b > STRONG for ln_b in kerr) + sum(ln_b < STRONG for ln_b in bumpy)
    return wrong > 0, (
        f"{wrong} of {len(outcomes)} signals misjudged; ln B is {span(kerr)} for Kerr signals "
        f"and {span(bumpy)} for bumpy ones"
    )


def _precision(outcomes: list[Outcome]) -> tuple[bool, str]:
    claimed, table = {"M": 1e-6, "mu": 1e-5, "a": 1e-4}, tables.parameters(outcomes)
    table = table[table.parameter.isin(list(claimed))]
    relative = ((table.high_95 - table.low_95) / 2 / table.truth).groupby(table.parameter, sort=False)
    widths = ", ".join(f"{name} {span(values, '.1e')}" for name, values in relative)
    holds = len(table) > 0 and all(values.min() < 10 * claimed[name] for name, values in relative)
    return (
        holds,
        f"relative 95% half-widths: {widths}; {table.truth_in_95.sum()} of {len(table)} hold the truth",
    )


def _bias(outcomes: list[Outcome]) -> tuple[bool, str]:
    table = tables.parameters(outcomes).query("hypothesis == 'kerr'")
    worst = table.bias_in_sd.abs().groupby(table.injection).max()
    found = [o.comparison.kerr.snr["matched_filter"] for o in outcomes]
    return bool(worst.min() > 4 and min(found) > 8), (
        f"the Kerr fit is off by {span(worst, '.0f')} standard deviations, at matched-filter SNR {span(found)} "
        f"and overlap {span((o.injection['overlaps']['kerr'] for o in outcomes), '.2f')}"
    )


def _snr_loss(outcomes: list[Outcome]) -> tuple[bool, str]:
    loss = [100 * (1 - o.injection["overlaps"]["bumpy"]) for o in outcomes]
    fainter = [100 * (1 - o.comparison.bumpy.snr["template_norm"] / o.injection["snr"]) for o in outcomes]
    return 10 <= sum(loss) / len(loss) <= 20, (
        f"the best template loses {span(loss)}% of the SNR; "
        f"at the same distance its own norm is {span(fainter)}% lower"
    )


def _false_bump(outcomes: list[Outcome]) -> tuple[bool, str]:
    ln_b = [o.comparison.ln_b for o in outcomes]
    return max(
        ln_b
    ) > 0, f"ln B is {span(ln_b)} for Kerr NK signals at SNR {span(o.label['snr'] for o in outcomes)}"


def _often_confused(rates: pd.DataFrame, _: pd.DataFrame) -> tuple[float, str]:
    return rates.rate.max(), (
        f"over many draws of noise, {rates.errors.sum()} of {rates.draws.sum()} are misjudged, "
        f"at a rate below {100 * rates.rate_high_95.max():.1f}% for each signal"
    )


def _often_a_bump(rates: pd.DataFrame, everything: pd.DataFrame) -> tuple[float, str]:
    louder = everything[everything.signal.isin(rates.signal) & (everything.rate > 0.5)]
    mostly = f"; most draws do at SNR {louder.snr.min():g}" if len(louder) else ""
    return rates.share_above_0.max(), (
        f"over many draws of noise it is above 0 in {span(100 * rates.share_above_0)}%, "
        f"and passes {STRONG:g} in {span(100 * rates.rate)}%{mostly}"
    )


CLAIMS = (
    Claim(
        "confusion_below_snr_40",
        "Below SNR 40, a Kerr signal can be taken for a bumpy one, and the reverse",
        f"some AAK signal below SNR 40 has ln B above {STRONG:g} if Kerr, or below it if bumpy",
        "figures/bayes_factors.png",
        lambda waveform, eps2, snr: waveform == "aak" and snr < 40,
        _confusion,
        _often_confused,
    ),
    Claim(
        "precision_at_snr_50",
        "Above SNR 50, M, mu and a are measured to about 1e-6, 1e-5 and 1e-4",
        "for Kerr AAK signals above SNR 50, the best relative 95% half-width of each is under ten times that",
        "figures/corner",
        lambda waveform, eps2, snr: waveform == "aak" and not eps2 and snr >= 50,
        _precision,
    ),
    Claim(
        "kerr_template_is_biased",
        "A Kerr template detects a bumpy signal, but with biased parameters",
        "every bumpy AAK signal gives a Kerr fit with SNR above 8 and a bias above 4 standard deviations",
        "figures/corner",
        lambda waveform, eps2, snr: waveform == "aak" and bool(eps2),
        _bias,
    ),
    Claim(
        "modelling_error_costs_15_percent",
        "AAK templates lose about 15% of the SNR of NK signals",
        "one minus the overlap of the best template with the NK signal averages 10 to 20%",
        "tables/overlaps.csv",
        lambda waveform, eps2, snr: waveform == "nk",
        _snr_loss,
    ),
    Claim(
        "modelling_error_favours_a_bump",
        "At high SNR, modelling error makes the Bayes factor favour a bump",
        "some Kerr NK signal above SNR 40 has ln B above 0",
        "figures/bayes_factors.png",
        lambda waveform, eps2, snr: waveform == "nk" and not eps2 and snr > 40,
        _false_bump,
        _often_a_bump,
    ),
)


def verdicts(outcomes: list[Outcome], rates: pd.DataFrame | None = None) -> list[dict[str, str]]:
    """Rows in the paper's set-up decide, if there are any; if not, the verdict says so.

    With the ensembles' `rates`, those decide the claims that one draw of noise cannot.
    """
    papers = [outcome for outcome in outcomes if follows_paper(outcome)]
    usable = [o for o in papers or outcomes if o.comparison.converged and o.label["template"] == "aak"]
    usable = [o for o in usable if o.tested == "eps2" and not o.deviations]
    rows = []
    for claim in CLAIMS:
        chosen = [o for o in usable if claim.rows(o.label["waveform"], o.label["eps2"], o.label["snr"])]
        verdict, measured = "not tested", "no converged injection bears on it"
        criterion, figure = claim.criterion, claim.figure
        if chosen:
            holds, measured = claim.test(chosen)
            own = [] if rates is None else rates[rates.injection.isin([o.label["injection"] for o in chosen])]
            if claim.often and len(own):
                rate, more = claim.often(own, rates)
                holds, measured, figure = rate > _OFTEN, f"{measured}; {more}", "figures/error_rates.png"
                criterion += f", in over {_OFTEN:.0%} of noise draws"
            verdict = ("holds" if holds else "does not hold") + (
                "" if papers else " (not the paper's set-up)"
            )
        rows.append(
            {
                "paper": "Shen, Cui and Han",
                "claim": claim.name,
                "published": claim.published,
                "verdict": verdict,
            }
            | {"measured": measured, "criterion": criterion, "figure": figure}
        )
    return rows


def judge(_: Settings, inputs: Paths, outputs: Paths) -> None:
    tables.write(outputs[0], verdicts(tables.load(inputs.comparisons), *map(read_table, inputs.rates)))
