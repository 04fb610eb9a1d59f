import lector_widgets as lw
from benchmarks.sweep.cases import CASES, SURFACES, get_covered_names
from benchmarks.sweep.commands import UNTIMED
from lector_widgets import cli


def get_timed_names(*surfaces):
    return {
        name
        for surface in surfaces
        for case in SURFACES[surface]
        for name in get_covered_names(case.name)
    }


def test_sweep_covers_public_names():
    errors = {"InputError", "InputWarning", "ModelError", "SettingError"}
    assert get_timed_names("API", "Widget") == set(lw.__all__) - errors


def test_sweep_covers_commands_that_are_not_exempt():
    commands = {command.__name__.rpartition(".")[2] for command in cli._COMMANDS}
    assert get_timed_names("Command") == commands - set(UNTIMED)


def test_case_names_are_unique():
    assert len(CASES) == sum(map(len, SURFACES.values()))
