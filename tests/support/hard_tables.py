"""Seeded tables of 1 to 40 rows with degenerate features, in the analysis catalog's columns."""

import numpy as np

from tests.support.analysis_catalog import make_derived_columns

ROW_COUNTS = [1, 2, 3, 5, 8, 12, 18, 25, 40]
ROW_COUNT_PROBABILITIES = [0.02, 0.03, 0.04, 0.08, 0.13, 0.2, 0.2, 0.15, 0.15]
COVARIATE_COUNT = 50
# The probability of each feature, independently of the others.
FEATURE_PROBABILITY = 0.05
TIME_COLUMNS = ("time", "days", "entry", "start", "stop", "lower", "upper")
MISSING_CELL_COLUMNS = ("x0", "x1", "time", "days", "value", "arm", "site", "visit")


class HardTableGenerator:
    """Draws one table, and records the names of its degenerate features in `features`."""

    def __init__(self, rng, extra_row_count=0):
        self.rng, self.features = rng, []
        self.row_count = rng.choice(ROW_COUNTS, p=ROW_COUNT_PROBABILITIES) + extra_row_count
        self.row_indices = np.arange(self.row_count)

    def draw_feature(self, name, probability=FEATURE_PROBABILITY):
        """Return whether the table has the feature `name`."""
        is_present = self.rng.random() < probability
        self.features += [name] * is_present
        return is_present

    def draw_mask(self, probability):
        return self.rng.random(self.row_count) < probability

    def draw_values(self):
        """Return a column that is discrete, heavy-tailed or normal."""
        rng, size = self.rng, self.row_count
        candidates = [rng.integers(0, 3, size), rng.standard_cauchy(size), rng.normal(size=size)]
        return candidates[rng.choice(3, p=[0.25, 0.2, 0.55])] * 1.0

    def draw_scale(self, name):
        is_extreme = self.draw_feature(f"extreme {name} scale")
        return self.rng.choice([1e-12, 1e-9, 1e12]) if is_extreme else 1.0

    def draw_labels(self, name, level_count):
        codes = self.rng.integers(0, level_count, self.row_count)
        if self.draw_feature(f"one {name}"):
            codes[:] = 0
        elif name != "arm" and self.draw_feature(f"singleton {name}s"):
            codes = self.row_indices
        elif self.draw_feature(f"giant {name}"):
            codes = np.where(self.row_indices < level_count, self.row_indices, 0)
        return np.array([f"L{code}" for code in codes], object)

    def draw_times(self):
        time = (np.abs(self.draw_values()) + 0.01) * 300
        if self.draw_feature("all tied"):
            time[:] = time[0]
        if self.draw_feature("zero times"):
            time[self.draw_mask(0.3)] = 0
        if self.draw_feature("horizon past follow-up"):
            time *= 90 / max(time.max(), 1)
        return time * self.draw_scale("time")

    def draw_events(self, arm):
        event = self.draw_mask(self.rng.choice([0.3, 0.7, 1], p=[0.3, 0.5, 0.2]))
        if self.draw_feature("one event"):
            return self.row_indices == self.rng.integers(self.row_count)
        if self.draw_feature("no events"):
            return self.row_indices < 0
        return event & (arm == "L0") if self.draw_feature("separation by arm") else event

    def draw_numeric_columns(self, time, event):
        rng = self.rng
        names = [f"x{index}" for index in range(COVARIATE_COUNT)]
        columns = {name: self.draw_values() for name in (*names, "value", "visit")}
        columns["visit"] += rng.integers(0, 5, self.row_count)
        if self.draw_feature("separation by x0"):
            columns["x0"] = [time.argsort().argsort(), event][rng.integers(2)] * 1.0
        if self.draw_feature("constant column"):
            columns[rng.choice(["x0", "x1", "value", "visit"])][:] = 1
        if self.draw_feature("collinear columns"):
            noise = rng.choice([0, 1e-3, 1e-5, 1e-8]) * rng.random(self.row_count)
            columns["x1"] = columns["x0"] * (1 + noise)
        if self.draw_feature("offset"):
            columns[rng.choice(["x0", "value", "visit"])] += rng.choice([1e4, 1e7])
        for name in ("x0", "x1", "value", "visit"):
            columns[name] *= self.draw_scale(name)
        return columns

    def draw_weight_columns(self):
        rng, size = self.rng, self.row_count
        sampling_weights = rng.lognormal(0, 0.7, size) * self.draw_scale("sampling weight")
        if self.draw_feature("dominant sampling weight", 3 * FEATURE_PROBABILITY):
            sampling_weights[rng.integers(size)] *= rng.choice([1e3, 1e6, 1e8])
        count_unit = 10**6 if self.draw_feature("large counts") else 1
        return {"sampling_weight": sampling_weights, "count": rng.integers(0, 4, size) * count_unit}

    def draw_table(self):
        rng, size = self.rng, self.row_count
        time, arm = self.draw_times(), self.draw_labels("arm", 2)
        event = self.draw_events(arm)
        causes = rng.choice([1, 2], 1 if self.draw_feature("one cause") else size, p=[0.6, 0.4])
        table = {
            **make_derived_columns(time, event),
            **self.draw_numeric_columns(time, event),
            **self.draw_weight_columns(),
            "id": np.array([f"{row:04}" for row in self.row_indices], object),
            "arm": arm,
            "site": self.draw_labels("site", rng.choice([3, 6])),
            "centre": self.draw_labels("centre", 2),
            "subject": self.draw_labels("subject", size // 3 + 1),
            "time": time,
            "days": np.ceil(time),
            "entry": time * rng.random(size) ** 3 * self.draw_mask(0.5),
            "event": event,
            "status": event * causes,
            "rare": self.row_indices == 0,
            "lower": time * rng.choice([0, 0.5, 1], size),
            "upper": np.where(event, time * rng.choice([1, 2], size), np.nan),
        }
        if self.draw_feature("missing cells"):
            for name in MISSING_CELL_COLUMNS:
                missing_value = None if table[name].dtype == object else np.nan
                table[name] = np.where(self.draw_mask(0.1), missing_value, table[name])
        return table
