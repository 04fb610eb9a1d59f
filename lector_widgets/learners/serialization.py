"""TrueLearn's safetensors format: arrays and a JSON header. Loading executes no code."""

from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel

from lector_widgets.file_io import open_model_file, serialize_model
from lector_widgets.learners.catalogue import Catalogue
from lector_widgets.learners.events import Events
from lector_widgets.learners.settings import Settings
from lector_widgets.learners.state import STUDENT, TOPIC, LearnerState

_FORMAT, _VERSION = "lector-truelearn", 1
_Arrays: TypeAlias = dict[str, NDArray[Any]]
_ID_COLUMNS = ("student", "material")
_VALUE_COLUMNS = ("page", "time", "engaged", "new_visit")


class SavedModel(NamedTuple):
    """The fitted attributes of a `TrueLearn`."""

    state: LearnerState
    catalogue: Catalogue | None
    training: Events | None  # PINK's population


class _Header(BaseModel):
    settings: Settings
    texts: dict[str, list[str]]  # safetensors has no string arrays


def serialize_truelearn(saved: SavedModel) -> bytes:
    """Return the content of the model's file."""
    state, catalogue, training = saved
    arrays: _Arrays = {
        "students": np.array(list(state.students), object),
        "topics": np.array(list(state.topics), object),
        "records": state.records[: len(state.students)],
        "beliefs": state.beliefs[: state.row_count],
        "belief_students": state.links[: state.row_count, STUDENT],
        "belief_topics": state.links[: state.row_count, TOPIC],
    }
    if catalogue is not None:
        arrays |= {f"catalogue.{name}": array for name, array in catalogue.to_arrays().items()}
    if training is not None:
        arrays |= {f"training.{name}": array for name, array in _flatten_events(training).items()}
    texts = {name: array.tolist() for name, array in arrays.items() if array.dtype.kind in "OU"}
    numeric_arrays = {name: array for name, array in arrays.items() if name not in texts}
    header = _Header(settings=state.settings, texts=texts).model_dump_json()
    return serialize_model(_FORMAT, _VERSION, header, numeric_arrays)


def load_truelearn(source: Path | bytes) -> SavedModel:
    """Read a model from a file or from serialized bytes. Raise `InputError` if it is invalid."""
    with open_model_file(source, "TrueLearn", _FORMAT, _VERSION) as (text, arrays):
        header = _Header.model_validate_json(text)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError
        arrays |= {name: np.array(texts, object) for name, texts in header.texts.items()}
        catalogue = _select_prefix(arrays, "catalogue.")
        training = _select_prefix(arrays, "training.")
        return SavedModel(
            _load_state(header.settings, arrays),
            _load_catalogue(catalogue) if catalogue else None,
            _load_events(training) if training else None,
        )


def _select_prefix(arrays: _Arrays, prefix: str) -> _Arrays:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def _validate_indices(array: NDArray[Any], size: int, minimum: int = 0) -> NDArray[Any]:
    """Return `array` if its indices are in range, since compiled code does no bounds checks."""
    if array.dtype.kind != "i" or ((array < minimum) | (array >= size)).any():
        raise ValueError
    return array


def _load_state(settings: Settings, arrays: _Arrays) -> LearnerState:
    state = LearnerState(settings)
    state.register_students(arrays["students"])
    state.register_topics(arrays["topics"])
    state.records[:] = arrays["records"].reshape(state.records.shape)
    size = len(arrays["beliefs"])
    students = _validate_indices(arrays["belief_students"], len(state.students)).reshape(size)
    topics = _validate_indices(arrays["belief_topics"], len(state.topics)).reshape(size)
    state.store_beliefs(students.astype(np.int64), topics.astype(np.int64), arrays["beliefs"])
    return state


def _load_catalogue(arrays: _Arrays) -> Catalogue:
    catalogue = Catalogue.from_arrays(arrays)
    catalogue.reads.check_format()
    _validate_indices(catalogue.topics, len(catalogue.names), -1)
    return catalogue


def _flatten_events(events: Events) -> _Arrays:
    arrays = {name: events.table[name].to_numpy() for name in _VALUE_COLUMNS}
    for name in _ID_COLUMNS:
        ids = events.table[name].cat
        arrays |= {name: ids.codes.to_numpy(), f"{name}_ids": ids.categories.to_numpy(object)}
    names = np.array(events.names, object)
    return arrays | {"topics": events.topics, "coverage": events.coverage, "names": names}


def _load_events(arrays: _Arrays) -> Events:
    columns: dict[str, Any] = {name: arrays[name] for name in _VALUE_COLUMNS}
    for name in _ID_COLUMNS:
        ids = pd.Index(arrays[f"{name}_ids"], dtype=str)
        columns[name] = pd.Categorical.from_codes(_validate_indices(arrays[name], len(ids)), ids)
    table, names = pd.DataFrame(columns), arrays["names"].tolist()
    topics = _validate_indices(arrays["topics"], len(names), -1)
    if topics.shape != arrays["coverage"].shape or topics.shape[:-1] != (len(table),):
        raise ValueError
    return Events(table, topics, arrays["coverage"], names)
