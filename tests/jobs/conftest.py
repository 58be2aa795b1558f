import numpy as np
import pandas as pd
import pytest

import featsift as fs


@pytest.fixture(scope="session")
def customers():
    """`spend`, `visits` and `plan` set `left`; `spend_cents` is a near-copy, `refund` a leak."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 8)), columns=["spend", "visits", *"abcdef"])
    frame["plan"] = rng.choice(["basic", "plus", "NA"], 300)
    risk = frame["spend"] + frame["visits"] + 2 * (frame["plan"] == "plus")
    left = risk + 0.4 * rng.normal(size=300) > 0.7
    return frame.assign(
        spend_cents=100 * frame["spend"] + rng.normal(size=300),
        refund=left * rng.gamma(2, 20, 300),
        flat=1,
        customer_id=[f"C{i:04d}" for i in range(300)],
        left=np.where(left, "yes", "no"),
    )


@pytest.fixture(scope="session")
def result(customers):
    return fs.select(customers, "left", drop="refund")
