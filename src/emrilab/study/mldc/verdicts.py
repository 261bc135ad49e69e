"""A verdict on each claim of Ali, Christensen, Meyer and Röver, computed from this study's tables."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from emrilab.study import tables
from emrilab.study.claims import span as span
from emrilab.study.jobs import Paths, Settings

Tables = dict[str, pd.DataFrame]
_FACTORS = {"1B.3.2": 3, "1C.3.1": 6, "EMRI-1-2": 6}  # as published


class Claim(NamedTuple):
    """`rows` picks what bears on it; `test` says whether it holds, and what was measured."""

    name: str
    published: str
    criterion: str
    figure: str
    rows: Callable[[Tables], pd.DataFrame]
    test: Callable[[pd.DataFrame], tuple[bool, str]]


def _searched(names: list[str]) -> Callable[[Tables], pd.DataFrame]:
    return lambda t: t["searches"][t["searches"].source.isin(names) & (t["searches"].days == 14)]


def _found(rows: pd.DataFrame) -> tuple[bool, str]:
    return rows.found.all(), "; ".join(
        f"{r.source}: SNR {r.true_snr:.1f}, best ln L {r.ln_l:.1f} against a threshold of {r.threshold:.1f}, "
        f"overlap {r.overlap_AE:.3f}"
        for r in rows.itertuples()
    )


def _factors(rows: pd.DataFrame) -> tuple[bool, str]:
    ratios = ", ".join(f"{r.bare_ratio:.2f} for {r.source}" for r in rows.itertuples())
    return ((rows.bare_ratio / rows.source.map(_FACTORS) - 1).abs() < 0.2).all(), (
        f"the ratio is {ratios}; the missing transfer function predicts {span(rows.predicted_ratio, '.2f')} "
        f"at the main line, and with it the ratio is {span(rows.ratio_with_transfer, '.3f')}"
    )


def _approximated(response: str) -> Callable[[Tables], pd.DataFrame]:
    return lambda t: t["overlaps"].query(f"response == '{response}' and mass_class != 'low'")


def _overlaps_above(least: float) -> Callable[[pd.DataFrame], tuple[bool, str]]:
    def test(rows: pd.DataFrame) -> tuple[bool, str]:
        ak = rows.query("template == 'ak'").overlap_AE
        return ak.min() > least, f"the AK's overlap with the full response is {span(ak, '.4f')}"

    return test


def _truncation(rows: pd.DataFrame) -> tuple[bool, str]:
    ak, tak = (rows[rows.template == name].overlap_AE.to_numpy() for name in ("ak", "tak"))
    return (
        tak - ak
    ).mean() > 0.01, f"overlaps are {span(ak, '.4f')} for the AK and {span(tak, '.4f')} for the TAK"


def _several(rows: pd.DataFrame) -> tuple[bool, str]:
    found = rows.dropna(subset="ln_l")
    good = found[found.overlap_AE > 0.8]
    return good.source.nunique() > 1, (
        f"{good.source.nunique()} of {rows.source.nunique()} sources found, in {len(good)} of {len(found)} detections, "
        f"with overlaps {span(good.overlap_AE, '.2f')}; "
        f"never found: {', '.join(sorted(set(rows.source.dropna()) - set(good.source))) or 'none'}"
    )


CLAIMS = (
    Claim(
        "blind_two_week_search",
        "A blind search of two weeks recovers the single sources 1B.3.2 and 1C.3.1",
        "each is above the threshold, at the true frequencies, with ln L no more than 3 below the truth's",
        "tables/mldc_searches.csv",
        _searched(["1B.3.2", "1C.3.1"]),
        _found,
    ),
    Claim(
        "two_weeks_reveal_a_round_4_source",
        "Two weeks of round 4 data, with the Galaxy, yield the parameters of EMRI-1-2",
        "the same, from a blind start; the paper started its chains near the true values",
        "tables/mldc_searches.csv",
        _searched(["EMRI-1-2"]),
        _found,
    ),
    Claim(
        "lfa_is_3_to_6_times_too_large",
        "LFA amplitudes exceed the full response by about 3 at medium mass and 6 at high mass, for unknown reasons",
        "the bare LFA's rms over that of equivalent strain is within 20% of those factors",
        "figures/mldc_amplitudes.png",
        lambda t: t["amplitudes"][t["amplitudes"].source.isin(list(_FACTORS))],
        _factors,
    ),
    Claim(
        "dividing_by_3_repairs_the_lfa",
        "Dividing the LFA by 3 fixes the difference for the time being",
        "a third of the bare LFA has an overlap above 0.9 with the full response, at the true parameters",
        "tables/mldc_overlaps.csv",
        _approximated("lfa-third"),
        _overlaps_above(0.9),
    ),
    Claim(
        "lfa_suits_high_and_medium_masses",
        "High- and medium-mass EMRIs lie well inside the range of the LFA",
        "with its transfer function, the LFA has an overlap above 0.99 for every such source",
        "figures/mldc_amplitudes.png",
        _approximated("lfa"),
        _overlaps_above(0.99),
    ),
    Claim(
        "tak_beats_ak_in_the_lfa",
        "In the LFA, the truncated waveform matches AK data better than the AK does",
        "the TAK's overlap with the full response exceeds the AK's by 0.01 on average",
        "tables/mldc_overlaps.csv",
        _approximated("lfa"),
        _truncation,
    ),
    Claim(
        "several_sources_stretch_by_stretch",
        "Searches of single weeks can pick several EMRIs out of one data set",
        "two or more are found with overlap above 0.8; others stand in for round 4's, and low masses are not sought",
        "figures/mldc_sky.png",
        lambda t: t["stretches"].query("origin == 'this study'"),
        _several,
    ),
)


def verdicts(results: Tables) -> list[dict[str, str]]:
    rows = []
    for claim in CLAIMS:
        verdict, measured = "not tested", "no source in this run bears on it"
        if len(chosen := claim.rows(results)):
            holds, measured = claim.test(chosen)
            verdict = "holds" if holds else "does not hold"
        rows.append(
            {"paper": "Ali, Christensen, Meyer and Röver", "claim": claim.name, "published": claim.published}
            | {"verdict": verdict, "measured": measured, "criterion": claim.criterion, "figure": claim.figure}
        )
    return rows


def judge(_: Settings, inputs: Paths, outputs: Paths) -> None:
    tables.write(
        outputs[0],
        verdicts({name: pd.read_csv(path, dtype={"source": str}) for name, path in inputs.items()}),
    )
