"""Each kind's example, with a marker in every id, `where` value and `predict` row."""

from elengine.registry import KINDS

MARKER = "MRN7Q"
COPY_COUNT = 5  # gives every level of an example at least five subjects
PERTURBATIONS = [{"scheme": "case_weight"}, {"scheme": "response", "unit": "case"}]


def build_marked_job(kind_name):
    """Return (data, analysis) for `kind_name`, requesting all its patient-level output."""
    kind = KINDS[kind_name]
    row_count = len(next(iter(kind.example.data.values())))
    data = {name: cells * COPY_COUNT for name, cells in kind.example.data.items()}
    data["record"] = [f"{MARKER}{index:03}" for index in range(COPY_COUNT * row_count)]
    data["clinic"] = ["north"] * len(data["record"])
    analysis = {**kind.example.analysis, "id": "record", "where": {"record": data["record"]}}
    if subject := analysis.get("subject"):
        data[subject] = [
            f"{MARKER}{index // row_count}{label}" for index, label in enumerate(data[subject])
        ]
    options = {
        "diagnostics": {"local_influence": PERTURBATIONS}
        if kind_name == "longitudinal_model"
        else {},
        "distribution": True,
        "predict": {"times": [1], "rows": [{name: cells[0] for name, cells in data.items()}]},
    }
    field_names = kind.specification_type.model_fields
    return data, analysis | {name: options[name] for name in options if name in field_names}
