"""featsift demo"""

from typing import Annotated

import featsift
from featsift.cli import options, terminal
from featsift.cli.select import show_selection


def demo(
    method: Annotated[str, options.METHOD] = "auto",
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Select on the wine data that ships with scikit-learn, hidden among noise."""
    with terminal.session():
        import numpy as np
        import pandas as pd
        from sklearn.datasets import load_wine

        wines = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
        noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(wines), 500)))
        terminal.note("Which of 13 measurements and 500 columns of noise tell three wines apart?")
        result = featsift.select(wines.join(noise.add_prefix("noise")), "cultivar", method)
        show_selection(result, as_json)
        if out is not None:
            result.save(out)
            terminal.note(f"Saved in {out}. The report is {out / 'report.html'}.")
            terminal.note(*filter(None, [result.model_note]))
