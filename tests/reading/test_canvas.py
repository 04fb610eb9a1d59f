"""Canvas's page views, and their join to its gradebook."""

import pytest

import lector_widgets as lw
from lector_widgets.reading.platforms.canvas import parse_url
from lector_widgets.students import Outcomes, build_class_list
from tests.reading.moodle_fixtures import write_rows

HEADER = [
    *("request_id", "user_id", "url", "context_id", "context_type", "interaction_seconds"),
    *("created_at", "user_agent", "real_user_id", "http_method", "remote_ip"),
]
GRADEBOOK = """\
LastName,FirstName,ID,SIS User ID,SIS Login ID,Section,Final Score,Override Score
    Points Possible,,,,,,(read only),
Lee,Ann,501,502,ann,X,90.00,
Ito,Ken,502,S2,ken,X,40.00,65.00
Roy,Mia,503,S3,mia,X,8.00,
"""


def write_views(directory, user_id, paths, real_user_id="", method="get"):
    rows = [
        [
            *(f"{user_id}-{index}", user_id, f"https://canvas.example.org{path}", "", "", 5),
            *(f"2024-04-08 10:0{index}:00 -0600", "Firefox", real_user_id, method, "192.0.2.7"),
        ]
        for index, path in enumerate(paths)
    ]
    return write_rows(directory / f"{user_id}.csv", rows[::-1], HEADER)


@pytest.mark.parametrize(
    ("path", "material", "name", "is_background"),
    [
        ("/courses/7/files/55?module_item_id=3", "file 55", None, False),
        ("/courses/7/files/55/download?verifier=secret", "file 55", None, False),
        ("/courses/7/files/folder/Slides?preview=55", "file 55", None, False),
        (
            "/courses/12~7/files/12~55/course%20files/Week%201.pdf",
            "file 55",
            "File: Week 1.pdf",
            False,
        ),
        ("/courses/7/files/55/preview", None, None, True),
        ("/courses/7/pages/week-1", "page week-1", "Page: week 1", False),
        ("/api/v1/courses/7/pages/week-1/revisions/latest", None, None, True),
        ("/courses/7/quizzes/4/take", "quiz 4", None, False),
        ("/courses/7/users/501", None, None, False),
    ],
)
def test_url_gives_the_material(path, material, name, is_background):
    target = parse_url(f"https://canvas.example.org{path}")
    assert (target.course, target.material, target.name) == ("7", material, name)
    assert target.is_background == is_background


def test_directory_of_users_gives_the_events_of_one_course(tmp_path):
    paths = ["/", "/courses/7", "/api/v1/courses/7/todo", "/courses/7/files/55", "/courses/8"]
    write_views(tmp_path, 501, paths)
    write_views(tmp_path, 502, ["/courses/7/quizzes/4/submissions"], method="post")
    write_views(tmp_path, 503, ["/courses/7"], real_user_id=1)
    write_views(tmp_path, 504, [])
    with pytest.raises(lw.SettingError) as error:
        lw.read_logs(tmp_path)
    assert (error.value.setting, error.value.choices) == ("course", ["7", "8"])
    events = lw.read_logs(tmp_path, course="7", timezone="UTC").events
    assert events[["student", "material", "operation"]].to_numpy().tolist() == [
        ["501", "course 7", "Course viewed"],
        ["501", "file 55", "OPEN"],
        ["502", "quiz 4", "Quiz updated"],
    ]
    assert f"{events['time'][0]:%F %R}" == "2024-04-08 16:01"
    assert not any(text in events.to_csv() for text in ("192.0.2", "Firefox", "example.org"))


@pytest.mark.filterwarnings("ignore:.*Points Possible")
def test_gradebook_joins_page_views_by_canvas_id(tmp_path):
    views = [write_views(tmp_path, user, ["/courses/7"]) for user in (120000000000501, 502)]
    (tmp_path / "grades.csv").write_text(GRADEBOOK)
    grades = lw.read_grades(tmp_path / "grades.csv")
    assert grades.attrs["names"]["S2"] == "Ken Ito"
    class_list = build_class_list(lw.read_logs(views), Outcomes(grades))
    assert class_list.outcomes.scores.to_dict() == {"501": 90, "502": 65, "S3": 8}
    assert list(class_list.inactive) == ["S3"]
