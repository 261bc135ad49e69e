"""How two waveform models differ on one source: in phase, in amplitude, and after refitting."""

import numpy as np

import emrilab as el
from emrilab.data import files
from emrilab.data.injection import lines_for, whitened
from emrilab.data.inner_product import InnerProduct, dot, overlap
from emrilab.orbits.geodesics import sense
from emrilab.study.jobs import Paths, Settings
from emrilab.study.stages import simulate


def dephasing(one: tuple[str, el.Source], other: tuple[str, el.Source], t: np.ndarray) -> np.ndarray:
    """How far one (model, source) has run ahead of another: radial, polar and azimuthal radians at times t."""
    first, second = (lines_for(model, source, t.max()) for model, source in (one, other))
    t = np.minimum(t, min(first.plunge, second.plunge))
    Phi, gamma, alpha = (first.phases(t) - first.phases(0) - second.phases(t) + second.phases(0)).T
    return np.array([Phi, Phi + gamma, sense(np.cos(one[1].iota0)) * (Phi + gamma) + alpha])


def measure(settings: Settings, _: Paths, outputs: Paths) -> None:
    data, model = simulate(settings), settings["template"]
    assert data.source is not None
    equal = data.source.replace(eps2=settings["template_eps2"])
    product = InnerProduct.of(data)
    signal, template = product.data, whitened(lines_for(model, equal, data.duration), product)
    ratio = (dot(signal, signal) / dot(template, template)) ** 0.5
    # The likelihood peaks where the overlap does if the template is as loud as its match in the signal.
    fit, best = _refit(data, equal.replace(distance=equal.distance / ratio), settings, 1.0)
    if fit < 0.5:
        fit, best = _refit(data, equal.replace(distance=equal.distance / ratio), settings, max(fit, 0.03))
    drift = dephasing((model, equal), (settings["waveform"], data.source), np.array([data.duration]))[:, 0]
    row = {
        "signal": settings["waveform"],
        "signal_eps2": data.source.eps2,
        "template": model,
        "template_eps2": equal.eps2,
        "overlap": round(overlap(signal, template), 5),
        "fitting_factor": round(max(fit, overlap(signal, template)), 5),
        "norm_ratio": round(ratio, 5),
    }
    row |= {
        f"dephasing_{name}": round(x, 4) + 0.0
        for name, x in zip(("radial", "polar", "azimuthal"), drift, strict=True)
    }
    row |= {f"best_{name}": value for name, value in zip(settings["priors"], best, strict=True)}
    files.write(outputs[0], "overlap", {"row": row, "settings": settings}, {})
    print(row)


def _refit(
    data: "el.Data", fixed: el.Source, settings: Settings, expected: float
) -> tuple[float, np.ndarray]:
    """The highest overlap that a search finds, and where, if it is about as high as `expected`."""
    louder = el.Data({name: x / expected for name, x in data.channels.items()}, data.dt, data.detector)
    like = el.Likelihood(louder, settings["template"], fixed, settings["priors"])
    best = el.search(like, settings["seed"], searches=2)[0].x
    return overlap(like.product.data, like.whitened(best)), best


def gather(_: Settings, inputs: Paths, outputs: Paths) -> None:
    from emrilab.study.tables import write

    write(outputs[0], [files.read(path, "overlap")[0]["row"] for path in inputs.pairs])
