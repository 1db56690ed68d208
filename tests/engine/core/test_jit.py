"""Tests of lazy kernel compilation and of the kernel cache."""

import math
import subprocess
import sys

import numpy as np
import pytest

from elengine import analyze
from elengine.core import jit
from elengine.solvers.newton import run_newton
from tests.support.deployment import ROOT

CALLEE_SOURCE = """
from elengine.core.jit import compile_subroutine

@compile_subroutine
def scale(value):
    return {factor} * value
"""
KERNEL_SOURCE = """
from callee import scale
from elengine.core.jit import FLOAT, compile_kernel

@compile_kernel(FLOAT)
def inner(value):
    return scale(value)

@compile_kernel(FLOAT)
def outer(value):
    return inner(value) + 1

@compile_kernel(FLOAT)
def uncompilable(value):
    return object()
"""
NOTICE = "elengine: compiling the solvers that this analysis needs. "


@pytest.fixture
def source_directory(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE_SOURCE.format(factor=2))
    (tmp_path / "kernels.py").write_text(KERNEL_SOURCE)
    return tmp_path


def run_kernel(directory):
    """Return the value of `outer(10)` and standard error, from a process with no writable home."""
    completed_process = subprocess.run(
        [sys.executable, "-B", "-c", "import kernels; print(kernels.outer(10.0))"],
        cwd=directory,
        env={"PYTHONPATH": str(ROOT), "HOME": "/dev/null"},
        capture_output=True,
        text=True,
    )
    assert completed_process.returncode == 0, completed_process.stderr
    return float(completed_process.stdout), completed_process.stderr


def test_called_kernels_compile_once_and_again_after_callee_edit(source_directory):
    assert run_kernel(source_directory) == (21, NOTICE + "This happens once.\n")
    assert run_kernel(source_directory) == (21, "")

    (source_directory / "callee.py").write_text(CALLEE_SOURCE.format(factor=3))
    assert run_kernel(source_directory)[0] == 31


def test_kernel_runs_without_writable_cache_directory(source_directory):
    (source_directory / "__pycache__").touch()  # unlike permissions, this also stops root

    value, stderr = run_kernel(source_directory)

    assert value == 21
    assert stderr.startswith(NOTICE + "Set NUMBA_CACHE_DIR")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "outcome",
    [
        {"time": "time", "event": "event"},
        {"time": "time", "event": "event", "entry": "entry"},
        {"lower": "lower", "upper": "upper"},
    ],
)
def test_interpreted_newton_solver_equals_compiled(monkeypatch, outcome, seed):
    rng = np.random.default_rng(seed)
    times = 1 + rng.exponential(5, 15)
    data = {
        "time": times,
        "event": rng.binomial(1, 0.7, 15),
        "entry": rng.uniform(0, 1.5, 15) * (times > 1.5),
        "lower": times * rng.uniform(0.5, 1, 15),
        "upper": times * rng.uniform(1, 1.5, 15),
    }
    spec = {"kind": "functional", "outcome": outcome, "parameters": [{"type": "mean"}], "null": [5]}
    assert run_newton.dispatcher.signatures
    expected = analyze(data, spec)
    monkeypatch.delitem(vars(run_newton), "dispatcher")
    monkeypatch.setitem(vars(run_newton), "_is_cached", False)
    monkeypatch.setattr(jit, "MAX_INTERPRETED_SECONDS", math.inf)

    actual = analyze(data, spec)

    assert "dispatcher" not in vars(run_newton)
    assert actual == expected


def increment_and_take_log(values):
    values[0] += 1
    return math.log(values[0])


def test_interpreted_kernel_restores_arguments_and_compiles_after_domain_error():
    kernel = jit.compile_kernel(jit.OUT_VECTOR, interpretable=True)(increment_and_take_log)
    kernel._is_cached = False
    values = np.array([-1.0])

    assert kernel(values) == -math.inf
    assert values[0] == 0
