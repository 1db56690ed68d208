"""Parsing of uploaded files into typed tables."""

from service.uploads.options import DetectedFormat, ReadOptions, UploadLimits
from service.uploads.reading import Upload, read_upload
from service.uploads.summary import ColumnSummary

__all__ = [
    "ColumnSummary",
    "DetectedFormat",
    "ReadOptions",
    "Upload",
    "UploadLimits",
    "read_upload",
]
