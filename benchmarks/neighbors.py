"""ReliefF, MultiSURF, the Laplacian score and the trace ratio beside their fastest peers."""

import numpy as np

import featsift as fs
from benchmarks.harness import THREADS, Contest, Job
from benchmarks.workloads import generate, load

K = 50
TALL = "60000x50"
RELIEF_TABLES = ("ALLAML", "COIL20", "madelon", "omics", "mid")


def same_weights(ours, theirs):
    """The peer works in float32, and breaks ties between distances by position."""
    correlation = np.corrcoef(ours, theirs)[0, 1]
    shared = len(np.intersect1d(np.argsort(-ours)[:K], np.argsort(-theirs)[:K]))
    return correlation > 0.99, f"r = {correlation:.5f}, {shared} of {K} shared"


def relief_contest(name, X, y, **options):
    import fast_select

    def peer(X, y):
        # The limit keeps it from taking numbers with few values for text.
        model = getattr(fast_select, name)(
            1, discrete_limit=0, backend="cpu", n_jobs=THREADS, **options
        )
        return model.fit(X, y).feature_importances_

    peer(X[:40, :20], np.arange(40) % 2)  # Compiles its kernels.
    ours = getattr(fs, name)(K, n_jobs=THREADS, **options)
    return Contest(lambda: ours.fit(X, y).scores_, lambda: peer(X, y), same_weights)


def relieff(workload):
    return relief_contest("ReliefF", *load(workload), n_neighbors=10)


def multisurf(workload):
    """On two classes, as the peer pools the other classes where we weigh each by its prior."""
    X, y = load(workload)
    return relief_contest("MultiSURF", X, np.unique(y, return_inverse=True)[1] % 2)


def laplacian(workload):
    from skfeature.function.similarity_based.lap_score import lap_score
    from skfeature.utility.construct_W import construct_W

    X, _ = load(workload)

    def peer():
        Z = (X - X.mean(axis=0)) / X.std(axis=0)
        graph = construct_W(Z, metric="euclidean", weight_mode="heat_kernel", k=5, t=width)
        graph.setdiag(0)
        return lap_score(Z, W=graph, mode="index")

    width = mean_edge_length((X - X.mean(axis=0)) / X.std(axis=0))
    ours = fs.LaplacianScore(K, n_jobs=THREADS)
    return Contest(lambda: ours.fit(X).order_, peer, same_columns)


def mean_edge_length(Z):
    from sklearn.neighbors import kneighbors_graph

    graph = kneighbors_graph(Z, 5, mode="distance")
    return graph.maximum(graph.T).data.mean()


def same_columns(ours, theirs):
    shared = len(np.intersect1d(ours, theirs[:K]))
    return shared >= K - 2, f"{shared} of {K} shared"


def trace_ratio(workload):
    from skfeature.function.similarity_based.trace_ratio import trace_ratio

    X, y = load(workload)
    means = np.array([X[y == label].mean(axis=0) for label in np.unique(y)])
    within = ((X - means[np.unique(y, return_inverse=True)[1]]) ** 2).mean(axis=0)

    def no_worse(*sets):
        ours, theirs = (X[:, s[:K]].var(axis=0).sum() / within[s[:K]].sum() - 1 for s in sets)
        return ours >= theirs - 1e-9, f"ratio {ours:.4f}, the peer's {theirs:.4f}"

    ours = fs.TraceRatio(K, standardize=False, clip=False, n_jobs=THREADS)
    return Contest(
        lambda: ours.fit(X, y).order_, lambda: trace_ratio(X, y, K, mode="index"), no_worse
    )


def tall(selector):
    def prepare(_workload):
        X, y = generate(60_000, 50)

        def finite(scores, _theirs):
            return bool(np.isfinite(scores).all()), "finite scores"

        return Contest(lambda: selector(n_jobs=THREADS).fit(X, y).scores_, None, finite)

    return prepare


JOBS = [
    Job("ReliefF", "fast-select", RELIEF_TABLES, relieff, (8, 3)),
    Job("MultiSURF", "fast-select", RELIEF_TABLES, multisurf, (4, 2)),
    Job("Laplacian score", "skfeature-chappers", ("ALLAML", "COIL20"), laplacian, (3, 2)),
    Job("Trace ratio", "skfeature-chappers", ("ALLAML", "COIL20"), trace_ratio, (30, 10)),
    Job("ReliefF, tall", "none", (TALL,), tall(fs.ReliefF)),
    Job("Laplacian score, tall", "none", (TALL,), tall(fs.LaplacianScore)),
]
