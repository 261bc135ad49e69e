import pytest
import yaml
from snakemake.utils import update_config
from support import ROOT

import emrilab as el
from emrilab.study.settings import Study

CLEAN = "id,waveform,eps2,snr,M\none,aak,0,20.5,\ntwo,nk,0.01,30,1001000\n"


@pytest.fixture
def load(tmp_path):
    def study(sheet=CLEAN, overrides="{}"):
        (tmp_path / "sheet.csv").write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
        (tmp_path / "mine.yaml").write_text(overrides)
        config = yaml.safe_load((ROOT / "config/config.yaml").read_text())
        update_config(config, {"injections": str(tmp_path / "sheet.csv")} | yaml.safe_load(overrides))
        return Study(config, [tmp_path / "mine.yaml", ROOT / "config/config.yaml"], ROOT / "workflow/schemas")

    return study


@pytest.mark.parametrize(
    "sheet",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\r\n"),
        "\ufeffMy injections,,\n\n" + CLEAN.replace("\ntwo", "\n,,,,\n# a note\ntwo") + "\n\n",
        'ID,Waveform,EPS2,SNR,m\n"one",AAK,0.0,2.05E1,\ntwo,NK,1e-2,+30,1.001e6',
    ],
)
def test_sheets_as_people_save_them(load, sheet):
    rows = load(sheet).sheet
    assert rows == load().sheet
    assert (rows["one"]["snr"], rows["one"]["source"]["M"], rows["two"]["source"]["M"]) == (
        20.5,
        1e6,
        1.001e6,
    )


def test_config_as_people_type_it(load):
    typed = (
        "{source: {M: 1e6}, priors: {M: [0.99e6, 1.01e6]}, detector: {name: Taiji}, data: {channels: [a]}}"
    )
    assert load(overrides=typed).analysis("one", "bumpy") == load().analysis("one", "bumpy")
    assert load(overrides=typed).sheet == load().sheet
    assert list(load(overrides="priors: {a: null}").analysis("one", "kerr")["priors"]) == ["M", "mu"]


def test_a_grid_is_the_product_of_its_lists(load):
    study = load(overrides="injections: {waveform: [aak, NK], snr: [20, 1e2], M: 1.001e6, channels: AE}")
    assert list(study.sheet) == [
        f"{model}-snr_{snr}-M_1001000-AE" for model in ("aak", "nk") for snr in (20, 100)
    ]
    assert {(row["source"]["M"], row["channels"]) for row in study.sheet.values()} == {(1.001e6, "AE")}


def test_a_rows_seeds_do_not_depend_on_the_other_rows(load):
    longer = load(CLEAN.replace("\none", "\nzero,ak,0,9,\none"))
    assert longer.search("two", "kerr") == load().search("two", "kerr") != longer.search("one", "kerr")


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (CLEAN + "One,aak,0,9,\n", "line 4: duplicate id One, first used on line 2"),
        (CLEAN + "three,teukolsky,0,9,\n", "line 4: waveform: 'teukolsky' is not one of"),
        (CLEAN + "three,aak,0,loud,\n", "line 4: snr: 'loud' is not of type 'number'"),
        (CLEAN + "three,aak,0,nan,\n", "line 4: snr: 'nan'"),
        (CLEAN + "three,aak,0,20,5,\n" + "four,aak,0,20,5,6\n", "line 5: the cells .* do not line up"),
        (CLEAN + "three,aak,20\n", "line 4: the cells .* do not line up"),
        (CLEAN + "../three,aak,0,9,\n", "line 4: id: '../three' is not up to 64 letters"),
        (CLEAN + "#REF!,aak,0,9,\n", "line 4: id"),
        (CLEAN + "=1+1,aak,0,9,\n", "line 4: id"),
        (CLEAN.replace("eps2", "epsilon2"), "epsilon2: unknown key; did you mean eps2"),
        (CLEAN.replace("M", "snr"), "column snr appears twice"),
        ("id,waveform,p0\none,aak,4\n", r"line 2 \(id one\): p0 = 4 .* separatrix"),
        ("id,waveform,e0\none,aak,1\n", "e0 = 1 is outside"),
        ("id,waveform,snr,distance\none,aak,9,1\n", "snr and distance"),
        ("id;waveform;snr\none;aak;1,000\n", "decimal comma or a thousands separator"),
        ("id,waveform\n", "0 rows"),
        ("name,model\none,aak\n", "no header row"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("id,waveform\n" + "a,aak\n" * 20_001, "20001 rows"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_sheets_are_refused_by_name(load, sheet, message):
    with pytest.raises(el.InputError, match=rf"sheet\.csv.*{message}"):
        load(sheet)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("sampler: {live_pionts: 100}", "sampler.live_pionts: unknown key; did you mean live_points"),
        ("injections: {waveform: aak, snr: [20, 20]}", "injections: row 2: duplicate id"),
        ("injections: {waveform: aak, spin: [0]}", "injections: spin: unknown key"),
        ("detector: {orbit: round}", "orbit 'round' is neither"),
        ("template: fast", "template: 'fast' is not one of"),
        ("priors: {mu: [10.2, 9.8]}", "prior of mu: the bounds are reversed"),
        ("priors: {spin: [0, 1]}", "unknown parameter 'spin'"),
        ("priors: {p0: [4, 11]}", "p0 = 4 .* separatrix"),
        ("priors: {eps2: null}", "needs priors on a deviation"),
        ("source: {e0: 1.2}", "source: e0 = 1.2 is outside"),
        ("source: {M: .nan}", "M must be a finite number"),
        ("data: {duration: 1e13}", "above the limit"),
        ("data: {channels: AX}", "correlated"),
    ],
)
def test_bad_configs_are_refused_by_name(load, overrides, message):
    with pytest.raises(el.InputError, match=rf"mine\.yaml: .*{message}"):
        load(overrides=overrides)
