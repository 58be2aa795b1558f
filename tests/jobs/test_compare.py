import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import featsift as fs
from featsift.jobs.compare import schedule as module
from featsift.methods.abilities import Abilities

QUICK = {"model": "1nn", "n_splits": 6}


class ClassesOnly(fs.MRMR):
    abilities = Abilities(tasks=("classification",))


@pytest.fixture(scope="module")
def xor():
    X = np.random.default_rng(0).normal(size=(400, 12))
    return X, X[:, 3] * X[:, 7] > 0


def test_a_winner_is_named_only_when_it_is_clear(xor):
    found = fs.compare({"xor": xor}, ["relieff", "f-test"], [2, 20], **QUICK)
    assert found.summary()[["dataset", "method", "k"]].to_numpy().tolist() == [
        ["xor", method, k] for k in (2, 12) for method in ("relieff", "f-test")
    ]
    assert found.verdicts()["verdict"].str[:12].tolist() == ["relieff wins", "no clear win"]
    assert len(found.plot().axes[0].lines) == 2


def test_the_interval_is_the_corrected_resampled_t(xor):
    found = fs.compare({"xor": xor}, {"a": fs.ReliefF(), "b": "mrmr"}, 2, **QUICK)
    scores = found.splits.pivot(index="split", columns="method", values="score")
    gaps = scores["b"] - scores["a"]
    expected = stats.t.interval(0.95, 5, gaps.mean(), gaps.std() * np.sqrt(1 / 6 + 1 / 4))
    assert found.summary().loc[1, ["difference_low", "difference_high"]].tolist() == pytest.approx(
        expected
    )


def test_on_noise_the_honest_protocol_gives_chance_and_the_papers_flatters():
    rng = np.random.default_rng(0)
    sets = {f"n{i}": (rng.normal(size=(40, 100)), rng.permutation(40) % 2) for i in range(24)}
    grid = {"mrmr": {"criterion": ["mid", "fcq"], "bins": [2, 3, 5]}}
    honest, paper = (
        fs.compare(sets, "mrmr", 3, protocol=name, param_grids=grid, model="1nn", n_splits=2)
        for name in ("honest", "paper")
    )
    assert honest.summary()["score"].mean() == pytest.approx(0.5, abs=0.06)
    assert paper.summary()["score"].mean() > 0.58
    assert "optimistic" in repr(paper)


def test_an_interrupted_run_resumes_and_changed_data_does_not(xor, tmp_path, monkeypatch):
    played, play, methods = [], module.score_split, ["f-test", "mrmr"]

    def spy(contest, task):
        played.append(type(task[0].selector).__name__)
        if played == ["Univariate"] * 6 + ["MRMR"] * 3:
            raise KeyboardInterrupt
        return play(contest, task)

    monkeypatch.setattr(module, "score_split", spy)
    with pytest.raises(KeyboardInterrupt):
        fs.compare({"xor": xor}, methods, 2, out=tmp_path, n_jobs=1, **QUICK)
    resumed = fs.compare({"xor": xor}, methods, 2, out=tmp_path, **QUICK)
    assert played[9:] == ["MRMR"] * 4
    assert {"summary.csv", "scores.png"} < {path.name for path in tmp_path.iterdir()}
    fresh = fs.compare({"xor": xor}, methods, 2, **QUICK)
    assert_frame_equal(resumed.splits.drop(columns="seconds"), fresh.splits.drop(columns="seconds"))

    del played[9:]
    more = fs.compare({"xor": xor}, methods, 2, out=tmp_path, **QUICK | {"n_splits": 7})
    assert sorted(played[9:]) == ["MRMR", "Univariate"]
    assert list(more.splits.query("split < 6")["score"]) == list(fresh.splits["score"])

    del played[9:]
    fs.compare({"xor": (xor[0] + 1, xor[1])}, methods, 2, out=tmp_path, **QUICK)
    assert len(played[9:]) == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["mrmr", "relief"]}, "Did you mean 'relieff'"),
        (
            {"methods": ["mrmr", ClassesOnly()]},
            "'amounts'.*cannot do regression",
        ),
        ({"methods": ["mrmr", "mrmr"]}, "twice"),
        ({"methods": ["mrmr"], "fixed": {"p": 1}}, "parameter 'p'"),
        ({"methods": ["nrfs"], "param_grids": {"nrfs": {"p": [2]}}}, "p must be"),
        ({"ks": [0]}, "ks"),
        ({"protocol": "best"}, "protocol"),
    ],
)
def test_mistakes_are_refused_before_any_work(xor, options, message, monkeypatch):
    monkeypatch.delattr(module, "score_split")
    with pytest.raises(ValueError, match=message):
        fs.compare({"xor": xor, "amounts": (xor[0], xor[0][:, 0])}, **options)
