import pytest


@pytest.fixture
def viewer(make_napari_viewer_proxy):
    """It fails on any use of napari's private names."""
    return make_napari_viewer_proxy(show=True)
