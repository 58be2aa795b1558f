import inspect

import pytest

import featsift as fs


@pytest.mark.parametrize("name", [name for name in fs.__all__ if not name.startswith("_")])
def test_editors_can_show_every_public_signature(name):
    """That evaluates the annotations, so those of libraries that load late must stay text."""
    public = getattr(fs, name)
    members = inspect.getmembers(public, inspect.isfunction) if inspect.isclass(public) else []
    for function in [public] * inspect.isfunction(public) + [each for _, each in members]:
        assert str(inspect.signature(function)).startswith("(")
