import pytest


@pytest.fixture
def session(tmp_path):
    from support.launching import Session  # only where launch is installed

    with Session(tmp_path) as session:
        yield session
