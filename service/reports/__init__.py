"""Export of a result's tables as CSV, and of the full result as one HTML page."""

from service.reports.csv_export import render_csv
from service.reports.page import render_batch_report, render_report

__all__ = ["render_batch_report", "render_csv", "render_report"]
