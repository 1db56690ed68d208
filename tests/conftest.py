"""Pytest configuration, and the fixtures that provide running deployments."""

import os
from collections import Counter
from contextlib import ExitStack
from itertools import count

# Set before importing numpy: on busy cores, BLAS threads only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from tests.support.deployment import MODES, Deployment, ExecutableNotFoundError
from tests.support.infrastructure import reset_database

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Report a skipped test as failed in CI, which installs every program the tests use."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[-1]}"
    return report


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist keeps the order below


def pytest_collection_modifyitems(items):
    """Order the files so that the processes of xdist finish together: the engine's come last.

    Most other files wait for deployments, so they are slow however few tests they have.
    """
    test_counts = Counter(item.path for item in items)
    items.sort(
        key=lambda item: (
            item.nodeid.startswith("tests/engine/"),
            -test_counts[item.path],
            item.path,
        )
    )


def pytest_make_parametrize_id(val, argname):
    """Use `argname` as the test id of a `bytes` parameter.

    A compressed file embeds a timestamp, which would give a different id in each process.
    """
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def deployment_factory():
    """Yield a function that maps a mode to its default deployment, started on first use."""
    deployments = {}

    def get_deployment(mode):
        if mode not in deployments:
            try:
                deployments[mode] = stack.enter_context(Deployment(mode))
            except ExecutableNotFoundError as error:
                pytest.skip(str(error))
        return deployments[mode]

    with ExitStack() as stack:
        yield get_deployment


@pytest.fixture(params=MODES)
def service(request, deployment_factory):
    """Return the shared deployment of each mode. Tests must not stop it."""
    return deployment_factory(request.param)


@pytest.fixture
def embedded_service(deployment_factory):
    """Return the shared deployment in embedded mode."""
    return deployment_factory("embedded")


@pytest.fixture
def database_factory(deployment_factory):
    """Return a function that gives the URL of another empty PostgreSQL database on each call.

    Later tests reuse the databases: each has 300 files, which can take over a second to delete.
    """
    indices = count()
    return lambda: reset_database(deployment_factory("celery"), f"test_{next(indices)}")
