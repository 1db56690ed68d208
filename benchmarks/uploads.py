"""Uploads of a CSV file to a running service, against data.table's `fread` and `coxph`."""

import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.harness import (
    SERVICE_RUN_COUNT,
    BenchmarkResult,
    compare_with_baseline,
    measure_best_time,
    time_r,
)
from tests.support.deployment import Deployment

ROW_COUNT = 1_000_000
WIDE_COLUMN_COUNT = 2_000
STORAGE_TARGET_SPEEDUP, COX_TARGET_SPEEDUP = 1, 6
NUMERIC_COLUMNS = ["time", "status", "age", "bilirubin", "weight", "visits"]
COX_ANALYSIS = {
    "kind": "transformation_model",
    "outcome": {"time": "time", "event": "status"},
    "covariates": "age + sex + bilirubin + weight + visits",
    "invalid_rows": "exclude",  # as R does with a missing bilirubin
}

_upload_numbers = count()


def make_hospital_data(row_count):
    """Return ten typical hospital columns: ids, dates, categories, counts and measurements."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": np.strings.zfill(rng.permutation(row_count).astype(str), 9),
            "admitted": np.datetime64("2015-01-01") + rng.integers(0, 3650, row_count),
            "ward": rng.choice([f"Ward {number}" for number in range(40)], row_count),
            "sex": rng.choice(["F", "M"], row_count),
            "time": rng.exponential(400, row_count).round(4),
            "status": rng.integers(0, 2, row_count),
            "age": rng.integers(18, 95, row_count),
            "bilirubin": np.where(rng.random(row_count) < 0.1, np.nan, rng.gamma(2, 1, row_count)),
            "weight": rng.normal(75, 12, row_count).round(1),
            "visits": rng.poisson(3, row_count),
        }
    )


def upload_file(client, path):
    """Rename the first column of the file at `path`, so that its content is new, and upload it."""
    with path.open("r+b") as file:
        file.write(b"id%04d" % next(_upload_numbers))
    return client.upload(path)


def upload_and_fit_cox(client, path):
    """Return the coefficients of `COX_ANALYSIS`, fitted to a new upload of the file at `path`."""
    result = client.result(client.submit(COX_ANALYSIS, upload_file(client, path)["id"]))
    return [coefficient["estimate"] for coefficient in result["coefficients"]]


def write_csv(data, path, **options):
    """Write `data`, with a first column name that has the length that `upload_file` overwrites."""
    data.rename(columns={data.columns[0]: "id0000"}).to_csv(path, index=False, **options)


def format_fread_call(path, decimal="."):
    """Return the R code that reads the file at `path`, keeping the ids' zeros."""
    return f'fread("{path.as_posix()}", dec = "{decimal}", keepLeadingZeros = TRUE)'


def time_fread(path, decimal):
    """Time `fread` on every core. The output is the sums of `NUMERIC_COLUMNS`."""
    read_call = format_fread_call(path, decimal)
    column_list = ", ".join(f'"{name}"' for name in NUMERIC_COLUMNS)
    # The sums are computed once, outside the timed call.
    setup = f"setDTthreads(0); sums <- colSums({read_call}[, c({column_list})], na.rm = TRUE)"
    return time_r({"unused": [0]}, ["data.table"], f"{read_call}; sums", setup, SERVICE_RUN_COUNT)


def time_fread_and_coxph(path):
    """Time `fread` on every core, and then `coxph`. The output is the coefficients."""
    formula = f"Surv(time, status) ~ {COX_ANALYSIS['covariates']}"
    r_code = f"coef(coxph({formula}, {format_fread_call(path)}))"
    return time_r(
        {"unused": [0]}, ["data.table", "survival"], r_code, "setDTthreads(0)", SERVICE_RUN_COUNT
    )


def benchmark_storage(service, name, path, decimal):
    timing = measure_best_time(
        partial(upload_file, service.create_client(), path), SERVICE_RUN_COUNT
    )
    stored_path = max(service.data_dir.rglob("*.parquet"), key=lambda path: path.stat().st_mtime)
    return compare_with_baseline(
        name,
        ROW_COUNT,
        timing,
        pq.read_table(stored_path, columns=NUMERIC_COLUMNS).to_pandas().sum().to_numpy(),
        "data.table fread",
        partial(time_fread, path, decimal),
        STORAGE_TARGET_SPEEDUP,
        1e-12,
    )


def benchmark_upload_and_cox(service, path):
    timing = measure_best_time(
        partial(upload_and_fit_cox, service.create_client(), path), SERVICE_RUN_COUNT
    )
    return compare_with_baseline(
        "Upload a CSV of 10 columns, fit Cox, read the result",
        ROW_COUNT,
        timing,
        timing.output,
        "data.table fread and coxph",
        partial(time_fread_and_coxph, path),
        COX_TARGET_SPEEDUP,
        1e-4,
    )


def benchmark_wide_table(service, path):
    values = np.random.default_rng(0).normal(75, 12, (3, WIDE_COLUMN_COUNT)).round(1)
    write_csv(pd.DataFrame(values).add_prefix("x"), path)
    timing = measure_best_time(
        partial(upload_file, service.create_client(), path), SERVICE_RUN_COUNT
    )
    return BenchmarkResult(f"Storing CSV, {WIDE_COLUMN_COUNT:,} columns", 3, timing.seconds)


def run_benchmarks():
    data = make_hospital_data(ROW_COUNT)
    with tempfile.TemporaryDirectory() as directory, Deployment("embedded") as service:
        write_csv(data, path := Path(directory, "extract.csv"))
        yield benchmark_storage(service, "Storing CSV", path, ".")
        yield benchmark_upload_and_cox(service, path)
        write_csv(data, path, sep=";", decimal=",", date_format="%d.%m.%Y")
        yield benchmark_storage(service, "Storing CSV, decimal commas, day first", path, ",")
        yield benchmark_wide_table(service, path)
