"""Draw sets of terms from their posterior in a linear model, with the coefficients integrated out.

A term in the model has a coefficient N(0, v x noise) for each output, with v on a grid. A step
takes one term out, or none, and draws what takes its place from all the terms, or none. It sees
only inner products, so its cost does not depend on the rows.

With M the inverse covariance of the target under the terms in the model, a chain keeps x'Mx and
x'My for every term x. Taking a term in or out changes them by rank one.
"""

from typing import NamedTuple

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.elementary import exp
from featsift.runtime.kernel import kernel

_FIRST_HEAT = 3.0  # Chains start as if the noise were this much larger, and so end up apart.
_LEAST_NOISE = 1e-4  # Of the target's variance: float32 inner products resolve no less.


class Model(NamedTuple):
    """Terms and outputs have length 1. `gram` is float32, and `scores` has a row per output.

    Terms come in `families`, each a run of neighbours that starts at `starts[family]`. Beside
    k families, a term's prior odds are `odds` if its family is among them, and otherwise
    `odds` x `entry` x (k + 1). The `variances` have the prior `variance_counts`, a Dirichlet's.
    """

    gram: Array
    scores: Floats
    freedom: float
    families: Ints
    starts: Ints
    odds: Floats
    entry: Floats
    variances: Floats
    variance_counts: Floats


class Chain(NamedTuple):
    """The first few of `terms` are in the model, each with its place on the grid in `grades`.

    `inverse` inverts their Gram matrix plus 1 / v. `left`, `scores` and `errors` are x'Mx, x'My
    and y'My. `weights`, `factors` and `change` have an entry per term, to work in.
    """

    terms: Ints
    grades: Ints
    inverse: Floats
    left: Floats
    scores: Floats
    errors: Floats
    members: Ints
    counts: Floats
    precisions: Floats
    coefficients: Floats
    weights: Floats
    factors: Floats
    change: Floats


def draw_models(model: Model, most: int, n_warm: int, n_draws: int, seed: list[int]) -> Ints:
    """A row per draw: at most `most` terms, and -1 for the rest."""
    n_outputs, n_terms = model.scores.shape
    chain = Chain(
        np.zeros(most, np.int64),
        np.zeros(most, np.int64),
        np.zeros((most, most)),
        np.ones(n_terms),
        model.scores.copy(),
        np.ones(n_outputs),
        np.zeros(len(model.starts) - 1, np.int64),
        model.variance_counts.copy(),
        np.empty(n_outputs),
        np.empty(max(most, len(model.variances))),
        np.empty(n_terms),
        np.empty(n_terms),
        np.empty(n_terms),
    )
    rng, size = np.random.default_rng(seed), 0
    draws = np.full((n_warm + n_draws, most), -1, np.int64)
    heats = np.append(np.geomspace(_FIRST_HEAT, 1, n_warm // 2), np.ones(len(draws)))
    n_steps = 8
    for sweep in range(len(draws)):
        if sweep <= n_warm:  # Later sweeps must not adapt, or they would favour some models.
            n_steps = max(n_steps, size + 4)
        squares = rng.chisquare(model.freedom, (n_steps, n_outputs)) / heats[sweep]
        size = _sweep(model, chain, size, squares, rng.random((n_steps, 4)))
        draws[sweep, :size] = chain.terms[:size]
    return draws[n_warm:]


@kernel(borrow=True)
def _sweep(model: Model, chain: Chain, size: int, squares: Floats, uniforms: Floats) -> int:
    for step in range(len(uniforms)):
        for out in range(len(chain.errors)):
            chain.precisions[out] = squares[step, out] / max(chain.errors[out], _LEAST_NOISE)
        place = int(uniforms[step, 0] * (size + 1))
        if place < size:
            former, grade = chain.terms[place], chain.grades[place]
            _remove(model, chain, place, size)
            size -= 1
        elif size < len(chain.terms):
            former, grade = -1, _pick(chain.counts, uniforms[step, 1])
        else:
            continue
        term = _draw_term(model, chain, size, model.variances[grade], uniforms[step, 2])
        if term >= 0:
            grade = _draw_grade(model, chain, term, uniforms[step, 3])
            _add(model, chain, term, grade, size, term == former)
            size += 1
    return size


@kernel(borrow=True, reorder=True)
def _draw_term(model: Model, chain: Chain, size: int, variance: float, uniform: float) -> int:
    """A term by its prior odds times its Bayes factor, or -1 for none."""
    weights, factors, n_outputs = chain.weights, chain.factors, len(chain.errors)
    n_families = 0
    for a in range(size):
        is_first = True
        for b in range(a):
            is_first &= model.families[chain.terms[a]] != model.families[chain.terms[b]]
        n_families += is_first
    weights[:] = 0
    for out in range(n_outputs):
        scores, gain = chain.scores[out], chain.precisions[out] * variance / 2
        for j in range(len(weights)):
            weights[j] += gain * scores[j] ** 2
    for j in range(len(weights)):
        root = np.float32(1) / np.sqrt(np.float32(1 + variance * abs(chain.left[j])))
        factors[j] = root
        weights[j] *= np.float64(root) ** 2
    for a in range(size):
        weights[chain.terms[a]] = 0
    bits, top_bits = weights.view(np.int64), 0  # Positive floats sort as their bits, but faster.
    for j in range(len(bits)):
        top_bits = max(top_bits, bits[j])
    top = np.int64(top_bits).view(np.float64)
    for j in range(len(weights)):
        prior = model.odds[j] * model.entry[j] * (n_families + 1)
        weights[j] = exp(weights[j] - top) * prior * factors[j]
    for _ in range(n_outputs - 1):
        for j in range(len(weights)):
            weights[j] *= factors[j]
    for a in range(size):
        family = model.families[chain.terms[a]]
        for j in range(model.starts[family], model.starts[family + 1]):
            weights[j] /= (model.entry[j] * (n_families + 1)) ** (1 / chain.members[family])
        weights[chain.terms[a]] = 0
    # A model is left by one of size + 1 routes, which the draw must make up for.
    none, total = exp(-top) * (size + 2) / (size + 1), 0.0
    for j in range(len(weights)):
        total += weights[j]
    goal = uniform * (total + none)
    return _reach(weights, goal) if goal < total else -1


@kernel(borrow=True)
def _draw_grade(model: Model, chain: Chain, term: int, uniform: float) -> int:
    evidence, top = 0.0, -np.inf
    for out in range(len(chain.errors)):
        evidence += chain.precisions[out] * chain.scores[out, term] ** 2 / 2
    weights = chain.coefficients[: len(model.variances)]
    for grade, variance in enumerate(model.variances):
        spread = 1 + variance * abs(chain.left[term])
        weights[grade] = evidence * variance / spread - np.log(spread) * len(chain.errors) / 2
        top = max(top, weights[grade])
    for grade in range(len(weights)):
        weights[grade] = chain.counts[grade] * exp(weights[grade] - top)
    return _pick(weights, uniform)


@kernel(borrow=True)
def _pick(weights: Floats, uniform: float) -> int:
    total = 0.0
    for weight in weights:
        total += weight
    return _reach(weights, uniform * total)


@kernel(borrow=True, reorder=True)
def _reach(weights: Floats, goal: float) -> int:
    """The first place where the running sum passes `goal`."""
    start, last = 0, 0
    while start + 64 < len(weights):
        run, total = weights[start : start + 64], 0.0
        for j in range(len(run)):
            total += run[j]
        if total > goal:
            break
        start, goal = start + 64, goal - total
    for j in range(start, len(weights)):
        if weights[j] > 0:
            last, goal = j, goal - weights[j]
            if goal < 0:
                break
    return last


@kernel(borrow=True)
def _remove(model: Model, chain: Chain, place: int, size: int) -> None:
    """Leaves x'M x_term in `change`, for `_add` to use if the term comes straight back."""
    inverse, shares, last = chain.inverse, chain.coefficients, size - 1
    pivot, term = inverse[place, place], chain.terms[place]
    for a in range(size):
        shares[a] = inverse[place, a] / pivot
    chain.change[:] = 0
    _combine(model.gram, chain.terms[:size], shares, chain.change)
    for out in range(len(chain.errors)):
        coefficient = 0.0
        for a in range(size):
            coefficient += inverse[place, a] * model.scores[out, chain.terms[a]]
        chain.errors[out] += coefficient**2 / pivot
        _shift(chain.scores[out], chain.change, coefficient)
    for j in range(len(chain.left)):
        chain.left[j] += chain.change[j] ** 2 * pivot
    for a in range(size):
        _shift(inverse[a, :size], shares, -shares[a] * pivot)
    for a in range(size):
        inverse[place, a] = inverse[last, a]
    for a in range(size):
        inverse[a, place] = inverse[a, last]
    chain.members[model.families[term]] -= 1
    chain.counts[chain.grades[place]] -= 1
    chain.terms[place], chain.grades[place] = chain.terms[last], chain.grades[last]


@kernel(borrow=True)
def _add(model: Model, chain: Chain, term: int, grade: int, size: int, is_back: bool) -> None:
    inverse, shares, gram = chain.inverse, chain.coefficients, model.gram[term]
    for a in range(size):
        shares[a] = 0
    for a in range(size):
        _shift(shares[:size], inverse[a], -np.float64(gram[chain.terms[a]]))
    shares[size], chain.terms[size], chain.grades[size] = 1, term, grade
    if not is_back:
        chain.change[:] = 0
        _combine(model.gram, chain.terms[: size + 1], shares, chain.change)
    pivot = 1 / (chain.left[term] + 1 / model.variances[grade])
    for out in range(len(chain.errors)):
        score = chain.scores[out, term]
        chain.errors[out] -= score**2 * pivot
        _shift(chain.scores[out], chain.change, -score * pivot)
    for j in range(len(chain.left)):
        chain.left[j] -= chain.change[j] ** 2 * pivot
    for a in range(size + 1):
        inverse[a, size] = inverse[size, a] = 0
    for a in range(size + 1):
        _shift(inverse[a, : size + 1], shares, shares[a] * pivot)
    chain.members[model.families[term]] += 1
    chain.counts[grade] += 1


@kernel(borrow=True, reorder=True)
def _combine(gram: Array, terms: Ints, shares: Floats, out: Floats) -> None:
    """Add rows of `gram`, four at a time to spare stores."""
    n_odd = len(terms) % 4
    for a in range(n_odd):
        row, share = gram[terms[a]], shares[a]
        for j in range(len(out)):
            out[j] += share * row[j]
    for a in range(n_odd, len(terms), 4):
        w, x, y, z = gram[terms[a]], gram[terms[a + 1]], gram[terms[a + 2]], gram[terms[a + 3]]
        p, q, r, s = shares[a], shares[a + 1], shares[a + 2], shares[a + 3]
        for j in range(len(out)):
            out[j] += p * w[j] + q * x[j] + r * y[j] + s * z[j]


@kernel(borrow=True, reorder=True)
def _shift(values: Floats, direction: Floats, step: float) -> None:
    for j in range(len(values)):
        values[j] += step * direction[j]
