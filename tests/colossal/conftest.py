import pytest

import workbench as wb


@pytest.fixture(scope="session")
def golub(reference):
    return wb.read(reference / "golub" / "all.dat")
