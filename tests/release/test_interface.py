"""Every key, column, flag, signature and route of release 998b750 is still there, as it was.

A later release may add to any of them.
"""

import breastcad
from breastcad.export.table import COLUMNS
from tests.release import record

# docs/interface.md: `heatmaps`, `to_dict()` and the JSON fields from `case` to `summary`.
ATTRIBUTES = (
    "heatmaps", "to_dict", "case", "model", "modality", "side", "status", "message",
    "probabilities", "uncertainty", "defer", "marks", "warnings", "suspicious", "operating_point",
    "thresholds", "descriptors", "summary",
)  # fmt: skip


def test_json_keys_keep_their_types_and_order(released, pinned, tmp_path):
    found = record.json_types(record.results_of_every_shape(tmp_path))
    assert [path for path in found if path in pinned["json"]] == list(pinned["json"])
    for path, types in pinned["json"].items():
        assert set(types) - {"NoneType"} <= set(found[path]) <= set(types), path


def test_csv_columns_keep_their_places(pinned):
    assert list(COLUMNS[: len(pinned["columns"])]) == pinned["columns"]


def test_commands_keep_their_flags(pinned):
    found = record.flags()
    for command, flags in pinned["flags"].items():
        for name, was in flags.items():
            now = found[command][name]
            assert set(was["choices"]) <= set(now["choices"]), (command, name)
            if (was["values"], now["values"]) == (None, "?"):  # it may now be left out
                now = now | {"values": None, "required": was["required"]}
            assert now | {"choices": None} == was | {"choices": None}, (command, name)
        assert not any(now["required"] for name, now in found[command].items() if name not in flags)


def test_python_calls_keep_their_parameters(pinned):
    found = record.signatures()
    for name, parameters in pinned["signatures"].items():
        assert found[name][: len(parameters)] == parameters
        assert all(default != "required" for _, _, default in found[name][len(parameters) :])
    assert {"BreastCADError", "Reading", *pinned["signatures"]} <= set(breastcad.__all__)
    assert issubclass(breastcad.BreastCADError, Exception)


def test_a_reading_keeps_its_attributes(tiny):
    reading = record.readings()["one ultrasound image"]()
    assert isinstance(reading, breastcad.Reading)
    assert [name for name in ATTRIBUTES if not hasattr(reading, name)] == []
    assert reading.heatmaps["irregular.png"].shape == (230, 290)


def test_routes_keep_their_parameters(pinned):
    found = record.routes()
    assert set(pinned["routes"]) == {"/ultrasound", "/cesm"}
    for name, route in pinned["routes"].items():
        assert found[name]["parameters"][: len(route["parameters"])] == route["parameters"]
        assert found[name]["returns"] == route["returns"]
