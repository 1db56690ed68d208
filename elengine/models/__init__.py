"""The statistics, by family. Arrays in, frozen dataclasses out."""
