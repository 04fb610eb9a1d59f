import numpy as np
import pandas as pd
import pytest
from traitlets import TraitError

import lector_widgets as lw
from tests.widgets.widget_requests import send_request

JUMPS = pd.DataFrame(
    [
        ("s2", "week1", 5, 1),
        ("s1", "week1", 5, 2),
        ("s1", "week1", 4, 3),
        ("s1", "week1", 1, 4),
        ("s3", "week1", 4, 1),
        ("s3", "book", 9, 2),
    ],
    columns=["student", "material", "start", "end"],
)
TYPES = {"s1": "A", "s2": "C"}


def list_selected_jumps(jump_map):
    return jump_map.selection[["start", "end"]].to_numpy().tolist()


def test_jumps_response_is_sorted_by_student_index(recursion_slides):
    jump_map = lw.JumpMap(JUMPS, recursion_slides, TYPES)
    assert (jump_map._students, jump_map._types) == (["s1", "s2", "s3"], ["A", "C", None])
    response = send_request(jump_map, "jumps", "week1")
    assert response["pages"][1] == {"material": "week1", "page": 2, "title": "Base case"}
    triples = np.frombuffer(response["jumps"], "u4").reshape(-1, 3).tolist()
    assert triples == [[0, 0, 3], [0, 3, 2], [0, 4, 1], [1, 4, 0], [2, 3, 0]]
    assert send_request(jump_map, "jumps", "week2")["jumps"] == b""
    assert send_request(jump_map, "thumbnail", "week1", 2)["image"]


def test_material_uses_stated_page_count_when_it_has_no_deck():
    jumps = JUMPS.copy()
    jumps.attrs["pages"] = {"book": 12}
    pages = send_request(lw.JumpMap(jumps), "jumps", "book")["pages"]
    assert [(page["page"], page["title"]) for page in pages] == [
        (number, None) for number in range(1, 13)
    ]


def test_selection_applies_filter_traits():
    assert list_selected_jumps(lw.JumpMap(JUMPS)) == [[5, 1], [5, 2], [4, 1]]
    assert list_selected_jumps(lw.JumpMap(JUMPS, direction="forward")) == [[1, 4]]
    assert list_selected_jumps(lw.JumpMap(JUMPS, page=4, min_distance=1)) == [[4, 3], [4, 1]]
    assert list_selected_jumps(lw.JumpMap(JUMPS, selected=["s3", "made none"])) == [[4, 1]]
    filtered_map = lw.JumpMap(JUMPS, types=TYPES, student_type="A", direction="both")
    assert list_selected_jumps(filtered_map) == [[5, 2], [1, 4]]


def test_page_is_cleared_when_new_material_lacks_it():
    jump_map = lw.JumpMap(JUMPS, material="book", page=9)
    jump_map.material = "week1"
    assert jump_map.page is None


def test_invalid_input_raises_with_valid_choices():
    for traits, message in [
        ({"material": "week9"}, "Choose from: 'week1', 'book'"),
        ({"page": 6}, "1 to 5"),
        ({"student_type": "A"}, "Pass types="),
        ({"student_type": "B", "types": TYPES}, "Choose from: 'A', 'C'"),
    ]:
        with pytest.raises(TraitError, match=message):
            lw.JumpMap(JUMPS, **traits)
    for arguments, message in [
        (("log.csv",), "jumps"),
        ((JUMPS.drop(columns="end"),), "end"),
        ((JUMPS[:0],), "no jumps"),
        ((JUMPS, "slides.pdf"), "Call read_slides"),
        ((JUMPS, None, ["A"]), "student_types"),
        ((JUMPS, None, {"x": "A"}), "same student ids"),
    ]:
        with pytest.raises(lw.InputError, match=message):
            lw.JumpMap(*arguments)


def test_student_types_and_ids_default_to_those_of_logs():
    logs = lw.demo_course().logs
    jump_map = lw.JumpMap(logs, student_type="C")
    assert set(lw.student_types(logs).members[jump_map.selection["student"]]) == {"C"}
    with pytest.raises(TraitError, match="no student 'nobody'"):
        jump_map.selected = ["nobody"]
    assert lw.JumpMap(logs.select(students=logs.students[:1]))._types == [None]


def test_jumps_of_real_log_are_within_page_range(real_data):
    jump_map = lw.JumpMap(lw.read_logs(real_data / "logs" / "icce2018" / "clickstream.csv"))
    responses = [send_request(jump_map, "jumps", material) for material, _ in jump_map._materials]
    triples = [np.frombuffer(response["jumps"], "u4").reshape(-1, 3) for response in responses]
    assert sum(map(len, triples)) == len(jump_map.jumps)
    for jumps, response in zip(triples, responses, strict=True):
        assert (jumps[:, 1:] < len(response["pages"])).all()


def test_invalid_page_error_does_not_iterate_over_a_corrupt_page_range():
    jump_map = lw.JumpMap(JUMPS)
    jump_map._page_counts = {jump_map.material: 10**15}
    with pytest.raises(TraitError, match=r"has no page 0\. Its pages are 1 to 1000000000000000"):
        jump_map.page = 0
