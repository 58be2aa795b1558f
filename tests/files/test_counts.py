"""Counts from file to panel: depth, annotations, and the same normalization on new data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import featsift as fs
from featsift.cli import app
from featsift.diagnostics.alike_classes import alike_classes
from featsift.evaluation.problem import Aside, prepare
from featsift.table.assay import Assay
from featsift.table.convert import as_table

pytestmark = pytest.mark.filterwarnings("ignore::featsift.FileNote")
QUICK = {"method": "f-test", "k": 2, "model": "linear"}
STATUS = np.arange(40) % 2


def counts(seed=0, level=5.0):
    """Cases are sequenced twice as deep, and only g0 truly differs."""
    rng = np.random.default_rng(seed)
    means = np.r_[50, rng.lognormal(level, 1, 199)] * rng.gamma(20, 1 / 20, (40, 200))
    means[:, 0] *= 1 + 3 * STATUS
    cells = rng.poisson(means * (1 + STATUS[:, None]))
    return pd.DataFrame(cells, [f"S{i}" for i in range(40)]).add_prefix("g")


def by_hand(frame):
    return np.log2(1 + 1e6 * frame.div(frame.sum(axis=1), axis=0))


def as_cells(frame):
    obs = pd.DataFrame({"status": STATUS, "copy": np.array(["a", "b"])[STATUS]}, frame.index)
    matrix = sparse.csr_matrix(frame.to_numpy(np.float32))
    return pytest.importorskip("anndata").AnnData(matrix, obs, frame.T[[]])


def as_marked(frame):
    return Assay(["copy"]).mark(frame.assign(status=STATUS, copy=10 * STATUS))


@pytest.mark.parametrize("form", [as_cells, as_marked])
def test_counts_are_normalized_and_new_data_likewise(form, tmp_path):
    result = fs.select(form(counts()), "status", **QUICK)
    assert result.features[0] == "g0"
    assert result.data["n_columns"] == 200
    assert any("log counts per million" in note for note in result.notes)
    assert_allclose(result.reduced[result.features], by_hand(counts())[result.features])
    result.save(tmp_path)
    saved, new = fs.load(tmp_path), counts(1)
    expected = by_hand(new)[result.features]
    for same in (form(new), new.iloc[:, ::-1].assign(age=5000), 3 * new):
        assert_allclose(saved.cut(same), expected)
    spare = next(name for name in ("g7", "g8") if name not in result.features)
    with pytest.warns(UserWarning, match=f"lacks '{spare}'"):
        assert_allclose(saved.cut(new.drop(columns=spare)), expected, atol=0.05)
    with pytest.raises(ValueError, match="whole matrix"):
        saved.transform(new[result.features])
    with pytest.raises(ValueError, match="already logged"):
        saved.transform(by_hand(new))


@pytest.mark.parametrize("form", [as_cells, as_marked])
def test_an_annotation_is_a_candidate_only_if_kept(form):
    assert prepare(form(counts()), "status").aside_as(Aside.ANNOTATION) == ["copy"]
    problem = prepare(form(counts()), "status", keep="copy")
    assert problem.table.names()[-1] == "copy"
    assert len(np.unique(problem.table.columns([200]))) == 2
    assert problem.table.is_sparse == (form is as_cells)


@pytest.mark.parametrize(
    ("change", "is_normalized"),
    [
        (lambda X: X + 0.5 * (X % 5 == 1), True),  # Estimated counts.
        (lambda X: X // 200, True),
        (by_hand, False),
        (lambda X: np.log2(1 + X // 400), False),
        (lambda X: (X - X.mean()).round(), False),
        (lambda X: X % 3, False),
        (lambda X: (X % 3).mask(X % 50 == 0, 9), False),  # Genotypes, with a code for a gap.
        (lambda X: X * 1.0137, False),
    ],
)
def test_only_raw_counts_are_normalized(change, is_normalized):
    problem = prepare(as_marked(change(counts())), "status")
    assert (problem.normalization is not None) == is_normalized


def test_a_column_added_later_is_no_gene_but_a_renamed_one_is():
    frame = as_marked(counts()).rename(columns={"g5": "TP53"}).assign(age=50 + np.arange(40) % 7)
    problem = prepare(frame, "status")
    assert "TP53" in problem.normalization.shares
    assert problem.table.to_frame()["age"].tolist() == frame["age"].tolist()


def test_a_plain_table_gets_a_check_that_names_the_option():
    def depth_checks(X, y, **options):
        return [c.message for c in fs.select(X, y, **QUICK, **options).checks if c.kind == "depth"]

    (message,) = depth_checks(counts(), STATUS)
    assert "--normalize logcpm" in message
    assert not depth_checks(counts().to_numpy(), STATUS, normalize="logcpm")
    assert not depth_checks(counts(), np.arange(40) // 20)
    assert prepare(as_marked(counts()), "status", normalize=None).normalization is None


def shallow(y, depths, seed=0, fold=1):
    """Cells that are mostly zeros. Only the first three genes may differ."""
    rng = np.random.default_rng(seed)
    rates = np.r_[0.4, 0.4, 0.4, np.random.default_rng(0).lognormal(-2, 1, 297)]
    means = rates * (depths * rng.lognormal(0, 0.3, len(y)))[:, None]
    means[:, :3] *= fold ** y[:, None]
    return Assay().mark(pd.DataFrame(rng.poisson(means)).add_prefix("g"))


CELLS = np.arange(600) % 2


@pytest.mark.parametrize("y", [CELLS, np.linspace(0, 1, 600)[np.argsort(np.sin(np.arange(600)))]])
def test_depth_alone_is_no_signal_in_single_cells(y):
    cells = shallow(y, 3.0**y)
    assert fs.select(by_hand(cells), y, k=20).beats_chance
    result = fs.select(cells, y, k=20)
    assert not result.beats_chance
    assert any("at even depth" in note for note in result.notes)


def test_markers_of_the_shallow_class_are_found_and_predict_new_cells(tmp_path):
    old, new = (shallow(CELLS, 3.0 - 2 * CELLS, seed, fold=6) for seed in (0, 1))
    fs.select(old, CELLS, k=3).save(tmp_path)
    saved = fs.load(tmp_path)
    assert sorted(saved.features) == ["g0", "g1", "g2"]
    found = saved.validate(new, CELLS)
    assert found.score > 0.9
    assert not found.checks
    assert [check.kind for check in saved.validate(old, CELLS).checks] == ["overlap"]


def test_thinning_leaves_the_classes_with_like_zeros_and_the_shallow_one_whole():
    cells = shallow(CELLS, 1.0 + 2 * CELLS)
    thin = prepare(cells, CELLS).table.to_frame()
    n_seen = (thin > 0).sum(axis=1)
    assert stats.ks_2samp(n_seen[CELLS == 0], n_seen[CELLS == 1]).pvalue > 0.1
    assert_allclose(thin[CELLS == 0], by_hand(cells)[CELLS == 0])
    assert prepare(cells, np.arange(600) // 300).unthinned is None


def test_thinning_is_the_same_for_sparse_cells_in_another_order(anndata):
    cells = shallow(CELLS, 1.0 + 2 * CELLS)
    turned = cells.iloc[:, ::-1]
    other = anndata.AnnData(sparse.csr_matrix(turned.to_numpy(float)), var=turned.T[[]])
    problem = prepare(other, CELLS)
    assert_allclose(problem.table.to_frame().iloc[:, ::-1], prepare(cells, CELLS).table.to_frame())
    assert_allclose(problem.unthinned.to_frame(), by_hand(turned))


def test_depth_that_a_batch_explains_is_not_turned_against_the_classes():
    batch = np.random.default_rng(0).random(600) < 0.2 + 0.6 * CELLS
    cells = shallow(CELLS, 1.0 + 3 * batch).assign(batch=np.where(batch, "B", "A"))
    n_seen = (prepare(cells, CELLS, adjust="batch").table.to_frame() > 0).sum(axis=1)
    for rows in (batch, ~batch):
        assert stats.ks_2samp(n_seen[rows & (CELLS == 0)], n_seen[rows & (CELLS == 1)])[1] > 0.1


@pytest.mark.usefixtures("anndata")
def test_commands_repeat_the_normalization(tmp_path, monkeypatch):
    def run(command, status=0):
        outcome = CliRunner().invoke(app, command.split(), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    monkeypatch.chdir(tmp_path)
    counts().T.to_csv("old.tsv", sep="\t")
    counts(1).T.to_csv("new.tsv", sep="\t")
    pd.Series(STATUS, counts().index, name="status").to_csv("sheet.csv", index_label="id")
    run("select old.tsv --features-in-rows --samples sheet.csv -t status -k 1 -m f-test --out p")
    cells = as_cells(counts(1))
    cells.write_h5ad("new.h5ad")
    for data in ("new.tsv --features-in-rows", "new.h5ad"):
        run(f"apply p {data} --out small.csv")
        assert_allclose(fs.read("small.csv")["g0"], by_hand(counts(1))["g0"])
    counts(1)[["g0", "g1"]].to_csv("panel.csv")
    assert "whole matrix" in run("apply p panel.csv --out small.csv", 2)
    assert "was made from" in run("apply p new.h5ad --out old.tsv", 2)

    cells.layers["counts"], cells.X = cells.X, cells.X * 0
    cells.write_h5ad("new.h5ad")
    run("select new.h5ad --layer counts -t status -k 1 -m f-test --out q")
    run("apply q new.h5ad --out small.csv")
    assert Path("small.csv").read_text().startswith(",status,g0\nS0,")
    assert_allclose(fs.load("q").transform(cells)["g0"], fs.read("small.csv")["g0"])


@pytest.mark.usefixtures("anndata")
def test_predict_and_validate_take_an_h5ad_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_cells(counts()).write_h5ad("old.h5ad")
    as_cells(counts(1).iloc[:, ::-1]).write_h5ad("new.h5ad")
    for command in (
        "select old.h5ad -t status -k 1 -m f-test --out p",
        "predict p new.h5ad --out said.csv",
        "validate p new.h5ad --json",
    ):
        outcome = CliRunner().invoke(app, command.split(), catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
    said = pd.read_csv("said.csv", index_col=0)
    assert said["prediction"].to_dict() == dict(zip(counts().index, STATUS, strict=True))
    assert json.loads(outcome.stdout)["score"] == roc_auc_score(STATUS, by_hand(counts(1))["g0"])


def test_apply_carries_ids_that_only_the_new_file_has(tmp_path):
    frame = by_hand(counts()).iloc[:, :5].reset_index(drop=True)
    fs.select(frame, STATUS, **QUICK).save(tmp_path / "p")
    new = frame.assign(mail=[f"{i}@x" for i in range(40)], patient_id=np.arange(40) // 4, sex="f")
    new.to_csv(tmp_path / "new.csv", index=False)
    words = ["apply", tmp_path / "p", tmp_path / "new.csv", "--out", tmp_path / "small.csv"]
    CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert list(pd.read_csv(tmp_path / "small.csv"))[:-2] == ["mail", "patient_id"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_classes_that_no_column_tells_apart(form):
    rng = np.random.default_rng(0)
    y = np.repeat(list("abcde"), 80)
    X = rng.poisson(0.5, (400, 300)).astype(float)
    X[y == "a", 200] += 2
    X[y == "b", 299] += 2
    X[:, 0] = rng.normal(size=400) * np.where(y == "c", 30, 1)  # Only its spread tells.
    assert alike_classes(as_table(form(X), y), np.array([0, 1])) == [("d", "e")]
