"""Figures of the signal and of the likelihood, which need no sampling."""

import numpy as np
from scipy.signal import welch

from emrilab.constants import Array
from emrilab.inference.modes import search
from emrilab.inference.surface import Surface, square_root_of_inverse
from emrilab.source import Source
from emrilab.study.jobs import Paths, Settings
from emrilab.study.overlaps import dephasing
from emrilab.study.stages import likelihood, simulate
from emrilab.study.style import COLOURS, DASHES, LABELS, figure

_DAY = 86400.0


def draw(settings: Settings, _: Paths, outputs: Paths) -> None:
    _dephasing(settings, outputs.dephasing)
    _channel(settings, outputs.channel)
    _likelihood(settings, outputs.likelihood)


def _dephasing(settings: Settings, path: str) -> None:
    model, kerr = settings["waveform"], Source.of(settings["source"]).without_deviations()
    name, symbol = settings["tested"], LABELS.get(settings["tested"], settings["tested"])
    t, largest = (
        np.geomspace(settings["duration"] / 1000, settings["duration"], 100),
        settings["largest"],
    )

    def drift(size: float) -> Array:
        return np.abs(dephasing((model, kerr.replace(**{name: size})), (model, kerr), t))

    with figure(path, 9, 3.8) as drawing:
        by_time, by_size = drawing.subplots(1, 2, sharey=True)
        for colour, dashes, size in zip(
            COLOURS, DASHES, abs(largest) / np.array([1, 5, 50, 500]), strict=False
        ):
            by_time.loglog(t / _DAY, drift(size)[2], color=colour, ls=dashes, label=f"{symbol} = {size:g}")
        sizes = abs(largest) * np.geomspace(1e-3, 1, 10)
        final = np.array([drift(size)[:, -1] for size in sizes]).T
        for colour, dashes, phase, y in zip(
            COLOURS, DASHES, ("radial", "polar", "azimuthal"), final, strict=False
        ):
            by_size.loglog(sizes, y, color=colour, ls=dashes, label=phase)
        by_time.set(
            xlabel="time (days)", ylabel="dephasing from Kerr (rad)", title=f"Azimuthal phase, {model}"
        )
        by_size.set(xlabel=symbol, title=f"After {t[-1] / _DAY:.0f} days")
        for axes in by_time, by_size:
            axes.axhline(1, color="0.6", lw=0.8)
            axes.legend()


def _channel(settings: Settings, path: str) -> None:
    name, dt, tested = settings["channels"][0], settings["dt"], settings["tested"]
    noisy = simulate(settings | {"noise_seed": settings["noise_seed"] or 0})
    assert noisy.source is not None
    sizes = np.array([0, 0.2, 1]) * settings["largest"]
    source = settings["source"] | {"distance": noisy.source.distance}
    rows = [settings | {"source": source | {tested: size}, "snr": None} for size in sizes]
    signals = [simulate(row, noise=False).channels[name] for row in rows]

    with figure(path, 9, 6.5) as drawing:
        axes = drawing.subplot_mosaic("ab;cc", height_ratios=[1, 1.4])
        count = max(20, int(1500 / dt))
        for key, start in ("a", 0), ("b", noisy.samples - count):
            for i, (size, signal) in enumerate(zip(sizes, signals, strict=True)):
                span = slice(start, start + count)
                style: Settings = {
                    "color": COLOURS[i],
                    "ls": DASHES[i],
                    "label": f"{LABELS.get(tested, tested)} = {size:g}",
                }
                axes[key].plot(np.arange(count) * dt, signal[span], **style)
            axes[key].set(xlabel=f"seconds after day {start * dt / _DAY:.1f}", ylabel=f"signal in {name}")
        drawing.legend(*axes["a"].get_legend_handles_labels(), loc="outside upper center", ncols=3)

        spectrum = axes["c"]
        for series, colour, label in (
            (noisy.channels[name], "0.7", "with noise"),
            (signals[0], COLOURS[0], "signal"),
        ):
            f, power = welch(series, 1 / dt, nperseg=min(noisy.samples, 2**15))
            spectrum.loglog(f[1:] * 1e3, np.sqrt(power[1:]), color=colour, lw=0.7, label=label)
        model = np.sqrt(noisy.detector.psd(name, f[1:]))
        spectrum.loglog(f[1:] * 1e3, model, color="black", ls="dashed", lw=1, label="noise model")
        spectrum.set(xlim=(0.3, f[-1] * 1e3), ylim=(model[f[1:] < 5e-3].min() / 300, 3 * model.max()))
        spectrum.set(xlabel="frequency (mHz)", ylabel=f"amplitude spectrum of {name} (1/√Hz)")
        spectrum.set_title(f"{settings['waveform']} at SNR {settings['snr']:g}")
        spectrum.legend(loc="upper left")


def _likelihood(settings: Settings, path: str) -> None:
    """The line through the two highest peaks, and the plane through the three highest."""
    like = likelihood(
        settings, simulate(settings | {"source": Source.of(settings["source"]).without_deviations().values})
    ).without_tail()
    modes, surface = search(like, searches=2), Surface(like)
    root, peaks = (
        square_root_of_inverse(modes[0].precision),
        like.priors.to_unit(np.array([m.x for m in modes[:3]])),
    )
    # In standard deviations from the highest peak. The softest directions stand in for peaks that are missing.
    others = np.linalg.solve(root, (peaks[1:] - peaks[0]).T)
    directions, where = np.linalg.qr(np.c_[others, 10 * np.eye(len(root))][:, :2])
    reach = 1.4 * np.abs(where).max()
    x, marks = np.linspace(-reach, reach, 201), np.c_[[0, 0], where[:, : others.shape[1]]]
    along, across = (root @ directions).T

    with figure(path, 10, 4) as drawing:
        line, image = drawing.subplots(1, 2)
        fine = np.linspace(-reach, reach, 1001)
        line.plot(fine, surface(peaks[0] + fine[:, None] * along), color=COLOURS[0])
        line.set(
            xlabel="standard deviations from the peak", ylabel="ln L", title="Through the two highest peaks"
        )
        plane = surface(peaks[0] + x[:, None] * along + x[:, None, None] * across)
        mesh = image.pcolormesh(x, x, np.ma.masked_invalid(plane), cmap="cividis", rasterized=True)
        for mode, mark in zip(modes, marks.T, strict=False):
            arrow = {"arrowstyle": "-", "color": "black"}
            image.annotate(
                f"{mode.ln_l:.0f}",
                mark,
                (8, 22),
                textcoords="offset points",
                bbox={"fc": "white", "lw": 0},
                arrowprops=arrow,
            )
        image.set(xlabel="standard deviations from the peak", ylabel="standard deviations across")
        image.set_title(f"Through the three highest; SNR {settings['snr']:g}")
        drawing.colorbar(mesh, label="ln L")
