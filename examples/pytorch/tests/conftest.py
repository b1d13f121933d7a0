import pytest
import torch


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="for the tests that can run on any")


@pytest.fixture
def device(request):
    return request.config.getoption("--device")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)
