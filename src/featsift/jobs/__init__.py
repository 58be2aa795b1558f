"""The whole jobs: each a short script over the layers below, with its result and saved form."""
