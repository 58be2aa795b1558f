"""Backward elimination by refitting and held-out loss, around boosted trees or any estimator."""
