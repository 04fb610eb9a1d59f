"""`lector report`: a course's dashboard as one file that needs no kernel."""

import argparse
from pathlib import Path

from lector_widgets.cli.output import Subparsers, print_message, print_skipped_files
from lector_widgets.cli.setting_options import add_setting_options, get_setting_arguments


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("report", help="write a course's dashboard as one HTML file")
    parser.add_argument("path", type=Path, metavar="PATH", help="a course directory or a deck")
    parser.add_argument(
        "-o", "--output", type=Path, default="report.html", help="the file (default: report.html)"
    )
    parser.add_argument("--title", help="the heading (default: the directory's name)")
    parser.add_argument(
        "--name-students", action="store_true", help="show names or ids, not random numbers"
    )
    add_setting_options(parser)
    parser.set_defaults(run_command=run_command, interrupt_note="no report was written")


def run_command(options: argparse.Namespace) -> None:
    from lector_widgets.course import read_course
    from lector_widgets.course.summary import list_file_problems
    from lector_widgets.widgets.html_export.exporter import validate_report_path

    output = validate_report_path(options.output)  # before the work, which may take minutes
    title = options.title or options.path.expanduser().resolve().name
    course = read_course(options.path, **get_setting_arguments(options))
    course.check_settings()
    course.explore().save_html(output, name_students=options.name_students, title=title)
    skipped_files, _ = list_file_problems(course)
    print_skipped_files(
        [name for name in skipped_files if course.folder / name != output.absolute()]
    )
    privacy_note = "with students' ids" if options.name_students else "with no student id"
    print_message(f"wrote {output} ({output.stat().st_size / 1e6:.1f} MB, {privacy_note})")
