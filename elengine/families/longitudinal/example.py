"""Synthetic data for the examples of the longitudinal kinds."""

from typing import Any

EXAMPLE_VISITS: dict[str, list[Any]] = {
    "patient": [patient for patient in "ABCDEF" for _ in range(5)],
    "arm": ["control"] * 15 + ["iron"] * 15,
    "day": [0, 2, 7, 14, 28] * 6,
    "haemoglobin": [
        *(131, 108, 104, 113, 124, 122, 103, 95, 106, 112, 140, 121, 112, 119, 133),
        *(135, 119, 113, 127, 136, 127, 106, 108, 116, 131, 144, 125, 123, 130, 141),
    ],
}
