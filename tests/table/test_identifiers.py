import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits

from featsift.table.convert import as_table
from featsift.table.identifiers import find_identifiers

N = 100
RNG = np.random.default_rng(0)
SCATTERED = RNG.choice(10**6, N, replace=False)


def reasons(name, values):
    return find_identifiers(as_table(pd.DataFrame({name: values, "other": np.linspace(0, 1, N)})))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.arange(N), "row counter"),
        ("n", np.arange(N, 0, -1), "row counter"),
        ("n", RNG.permutation(N), "row counter, in another order"),
        ("n", np.delete(np.arange(N + 3), [20, 50, 70]), "row counter, with gaps"),
        ("PassengerId", np.arange(892, 892 + N), "row counter"),
        ("customer_id", SCATTERED, "id: by its name"),
        ("Sample No.", SCATTERED, "id: by its name"),
        ("编号", SCATTERED, "id: by its name"),
        ("who", [f"P{i}" for i in range(N)], "id: different text in every row"),
        ("patient", [f"P{i % 70}" for i in range(N)], "id: different text in most rows"),
    ],
)
def test_ids_and_counters_are_found(name, values, reason):
    ((column, found),) = reasons(name, values).items()
    assert column == 0
    assert found.startswith(reason)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", SCATTERED),
        ("salary", np.sort(SCATTERED)),
        ("amount_paid", SCATTERED),
        ("lipid", SCATTERED),
        ("ID1", SCATTERED),
        ("year", np.arange(1920, 1920 + N)),
        ("store_id", np.arange(N) % 8),
        ("index", RNG.normal(size=N)),
        ("city", [f"C{i % 30}" for i in range(N)]),
        ("empty", np.full(N, np.nan)),
    ],
)
def test_measurements_and_categories_are_not(name, values):
    assert reasons(name, values) == {}


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_real_tables_have_none(load):
    assert find_identifiers(as_table(load(as_frame=True).data)) == {}


def test_positions_count_the_columns_that_the_table_shows():
    table = as_table(np.c_[RNG.normal(size=(N, 3)), np.arange(N)])
    assert find_identifiers(table.take_columns([1, 3])) == {1: "row counter"}
