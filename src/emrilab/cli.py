"""The emrilab command."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import emrilab as el
from emrilab.study.project import WORKFLOW, initialise

if TYPE_CHECKING:
    from emrilab.study.config import Config

_SETTINGS = """\
Settings are those of a study's config: the paper's, then config/config.yaml if it is here, then
--config, then the options. For example:

  emrilab snr nk --source M=2e6 e0=0.4 --channels AE
  emrilab waveform aak --tdi --snr 30 --duration 1.2e6 --output data.csv
  emrilab analyse data.csv --source distance=0.2 --prior "a=normal(0.6, 0.004)" eps2=null
"""


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["run"] and arguments[1:] not in (["-h"], ["--help"]):
        _run(arguments[1:])
    options = _parser().parse_args(arguments)
    try:
        options.command(options)
    except (el.InputError, OSError) as error:
        sys.exit(f"emrilab: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("emrilab", description=el.__doc__)
    parser.add_argument("--version", action="version", version=el.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Any, settings: bool = True) -> argparse.ArgumentParser:
        text, formatter = function.__doc__, argparse.RawDescriptionHelpFormatter
        own = commands.add_parser(
            function.__name__.lstrip("_"), help=text.splitlines()[0], description=text.replace("\n    ", "\n"),
            epilog=_SETTINGS if settings else None, formatter_class=formatter,
        )  # fmt: skip
        own.set_defaults(command=function)
        if settings:
            own.add_argument("--config", type=Path, metavar="FILE", help="YAML with the keys to change")
            own.add_argument(
                "--source", nargs="+", default=[], metavar="NAME=VALUE", help="in M☉, radians and Gpc"
            )
            own.add_argument("--detector", metavar="NAME", help="taiji or lisa")
            own.add_argument(
                "--galaxy", action="store_const", const=True, help="add the Galaxy's confusion noise"
            )
            own.add_argument("--channels", help="such as A, AE or XYZ")
            own.add_argument("--dt", type=float, metavar="SECONDS", help="the sampling step")
        return own

    command(_init, False).add_argument(
        "folder", type=Path, nargs="?", default=Path(), help="by default, this one"
    )
    command(_run, False).add_argument("options", nargs="*", help="targets and options, passed to Snakemake")
    waveform, snr, search, analyse = map(command, (_waveform, _snr, _search, _analyse))
    for own in waveform, snr:
        own.add_argument("model", help="aak, aak-whole, ak or nk")
        own.add_argument("--duration", type=float, metavar="SECONDS")
    waveform.add_argument(
        "-o", "--output", type=Path, required=True, help="a .csv file; with --tdi, also .h5"
    )
    waveform.add_argument(
        "--tdi", action="store_true", help="write the detector's channels instead of h₊ and h×"
    )
    waveform.add_argument("--snr", type=float, help="with --tdi, scale the distance to this SNR")
    waveform.add_argument("--noise-seed", type=int, metavar="N", help="with --tdi, add this draw of noise")
    for own in search, analyse:
        own.add_argument("data", type=Path, help="TDI series, in HDF5 or text columns")
        own.add_argument("--group", help="where the series are, in an HDF5 file that has several")
        own.add_argument("--template", metavar="MODEL", help="aak, aak-whole, ak or nk")
        own.add_argument(
            "--prior", nargs="+", default=[], metavar="NAME=PRIOR", help="LOW,HIGH, a named form, or null"
        )
        own.add_argument("--seed", type=int, metavar="N")
        own.add_argument("-o", "--output", type=Path, help="an HDF5 file to write, for emrilab.load")
    blind = (
        "search blindly, in all 14 parameters, for a mock LISA source of this class: high, medium, low or any"
    )
    search.add_argument("--mass-class", metavar="CLASS", help=blind)
    return parser


def _init(options: argparse.Namespace) -> None:
    """Start a study of your own in an empty folder."""
    initialise(options.folder)
    print(
        f"Edit {options.folder / 'config/config.yaml'}, then use `emrilab run` in {options.folder.resolve()}."
    )


def _run(arguments: list[str]) -> None:
    """Run the study in this folder with Snakemake.

    It uses all cores unless --cores or --profile says otherwise. Try `emrilab run --configfile
    config/smoke.yaml` for a small study, or `emrilab run --profile slurm` on a cluster.
    """
    if not Path("Snakefile").exists():
        sys.exit("emrilab: there is no Snakefile here; start a study with `emrilab init`")
    cores = [] if any(word.startswith("--profile") for word in arguments) else ["--cores=all"]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *cores, *arguments])


def _waveform(options: argparse.Namespace) -> None:
    """Write a source's polarizations, or the data that a detector records."""
    import numpy as np
    import pandas as pd

    from emrilab.data import files
    from emrilab.study.stages import simulate

    if not options.tdi and (options.snr, options.noise_seed, options.output.suffix == ".h5") != (
        None,
        None,
        False,
    ):
        raise el.InputError("--snr, --noise-seed and .h5 output need --tdi")
    row = _row(options) | {"snr": options.snr, "noise_seed": options.noise_seed}
    if options.tdi:
        data = simulate(row)
        print(f"distance={data.source and data.source.distance:.10g}")
        if options.output.suffix == ".h5":
            return files.save_data(options.output, data)
        columns = {"t": data.t} | data.channels
    else:
        t = np.arange(0, row["duration"], row["dt"])
        h_plus, h_cross = el.polarizations(row["waveform"], el.Source.of(row["source"]), t)
        columns = {"t": t, "h_plus": h_plus, "h_cross": h_cross}
    with files.atomic(options.output) as draft:
        pd.DataFrame(columns).to_csv(draft, index=False)


def _snr(options: argparse.Namespace) -> None:
    """Print a source's SNR in each channel, and in all together."""
    from emrilab.data.inner_product import InnerProduct, dot
    from emrilab.study.stages import simulate

    product = InnerProduct.of(simulate(_row(options), noise=False))
    for name, spectra in *zip(product.channels, product.data[:, None], strict=True), ("total", product.data):
        print(f"{name:6}{dot(spectra, spectra) ** 0.5:.3f}")


def _search(options: argparse.Namespace) -> None:
    """List the peaks of the likelihood of a data file."""
    import pandas as pd

    if options.mass_class:
        if options.output or options.prior or options.source or options.template:
            raise el.InputError("--mass-class takes no --prior, --source, --template or --output")
        detector = el.detector("mldc", galaxy=bool(options.galaxy))
        data = el.read_data(options.data, detector, options.channels, options.dt, options.group)
        found = el.blind_search(
            data, None if options.mass_class == "any" else options.mass_class, seed=options.seed or 0
        )
        table = pd.DataFrame([{"ln_l": candidate.ln_l} | candidate.source.values for candidate in found])
        return print(table.T.to_string(header=False) if found else "not detected")
    like, sampler = _likelihood(options)
    modes = el.search(like, sampler["seed"], sampler["searches"])
    rows = [
        {"ln_l": m.ln_l, "found_by": m.found_by} | dict(zip(like.names, m.x, strict=True)) for m in modes[:10]
    ]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.8g}".format))
    if options.output:
        modes.save(options.output)


def _analyse(options: argparse.Namespace) -> None:
    """Find the posterior and the evidence of a data file.

    The exit status is 3 if a self-check fails.
    """
    like, sampler = _likelihood(options)
    result = el.analyse(like, modes=el.search(like, sampler["seed"], sampler.pop("searches")), **sampler)
    print(
        f"ln Z = {result.ln_z:.2f} ± {result.ln_z_error:.2f}, matched-filter SNR {result.snr['matched_filter']:.2f}"
    )
    intervals = result.samples.quantile([0.5, 0.025, 0.975]).set_axis(["median", "2.5%", "97.5%"])
    print(intervals.T.to_string(float_format="{:.8g}".format))
    print("converged" if result.converged else f"NOT converged; failed checks: {', '.join(result.failed)}")
    if options.output:
        result.save(options.output)
    if not result.converged:
        sys.exit(3)


def _row(options: argparse.Namespace) -> dict[str, Any]:
    return _config(options).row({"id": "", "waveform": options.model.lower()})


def _likelihood(options: argparse.Namespace) -> tuple["el.Likelihood", dict[str, Any]]:
    config = _config(options)
    values = config.values
    detector = config.detector({})
    data = el.read_data(options.data, detector, options.channels, options.dt, options.group)
    # A file of ours records the source that was injected; options still have the last word.
    changed = {
        name: values["source"][name] for name in values["source"] if name.lower() in _pairs(options.source)
    }
    fixed = (
        data.source.without_deviations().replace(**changed) if data.source else el.Source.of(values["source"])
    )
    return el.Likelihood(data, values["template"], fixed, values["priors"]), dict(values["sampler"])


def _pairs(words: list[str]) -> dict[str, str]:
    for word in words:
        if "=" not in word:
            raise el.InputError(f"{word!r} is not of the form NAME=VALUE")
    return dict(word.lower().split("=", 1) for word in words)


def _config(options: argparse.Namespace) -> "Config":
    from emrilab.study import schema
    from emrilab.study.config import Config

    local = Path("config/config.yaml")
    paths = [
        WORKFLOW / local,
        *([local] if local.exists() else []),
        *([options.config] if options.config else []),
    ]
    given = vars(options)
    priors = {
        name: text if text[:1].isalpha() else f"uniform({text})"
        for name, text in _pairs(given.get("prior", [])).items()
    }
    changes: dict[str, Any] = {
        "source": _pairs(options.source),
        "detector": {"name": options.detector, "galaxy": options.galaxy},
        "data": {key: given.get(key) for key in ("duration", "dt", "channels")},
        "sampler": {"seed": given.get("seed")},
        "priors": priors,
    }
    changes = {key: {k: v for k, v in part.items() if v is not None} for key, part in changes.items()}
    changes["template"] = given.get("template")
    values: dict[str, Any] = {}
    for layer in *map(schema.load, paths), {key: part for key, part in changes.items() if part}:
        for key, part in layer.items():
            nested = isinstance(part, dict) and isinstance(values.get(key), dict)
            values[key] = values[key] | part if nested else part
    return Config(values, paths, WORKFLOW / "workflow/schemas", sampled="data" in given)


if __name__ == "__main__":
    main()
