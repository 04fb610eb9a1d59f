"""`lector keyphrases`: the keyphrases of decks, as CSV."""

import argparse
import os
from pathlib import Path

from lector_widgets.cli.output import Subparsers, print_message, print_skipped_files
from lector_widgets.cli.setting_options import add_setting_options, get_setting_arguments
from lector_widgets.errors import InputError
from lector_widgets.setting_definitions import DECK_SETTINGS

# An existing output file is replaced only if it has one of these headers.
_REPLACEABLE_HEADERS = [
    [*keys, "rank", "topic", "score"] for keys in (["material", "page"], ["material"], [])
]


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("keyphrases", help="write keyphrases as CSV")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a deck, directory or table")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the file to write")
    parser.add_argument("-n", type=int, default=5, help="keyphrases per --by unit (default: 5)")
    parser.add_argument("--by", choices=["slide", "material", "course"], default="slide")
    parser.add_argument("--device", help="such as cpu or cuda (default: a GPU if there is one)")
    parser.add_argument("--no-cache", dest="cache", action="store_false")
    add_setting_options(parser, [*DECK_SETTINGS, "review"])
    parser.set_defaults(
        run_command=run_command, interrupt_note="finished decks are kept in the cache"
    )


def run_command(options: argparse.Namespace) -> None:
    from lector_widgets.course.discovery import find_review_files
    from lector_widgets.course.settings import apply_reviews, get_topic_options, read_settings
    from lector_widgets.slides import read_slides
    from lector_widgets.tables import validate_replaceable, write_csv
    from lector_widgets.topics import extract_topics

    output: Path = options.output
    if output.suffix.lower() != ".csv":
        raise InputError(f"{output}: the output is CSV, so give it a name that ends in .csv.")
    if not output.parent.is_dir():
        raise InputError(f"{output}: there is no directory {output.parent}. Create it first.")
    validate_replaceable(output, _REPLACEABLE_HEADERS)
    paths = [Path(path).expanduser() for path in options.paths]
    directories = {path if os.path.isdir(path) else path.parent for path in paths}  # noqa: PTH112
    is_one_course = len(directories) == 1
    directory = directories.pop() if is_one_course else Path()
    settings = (read_settings(directory) if is_one_course else {}) | get_setting_arguments(options)
    # As in read_course, a deck that is named alone is read without its directory's review.
    has_review = paths == [directory] or options.review
    review_files = find_review_files(directory, settings) if has_review else []
    slides = read_slides(options.paths, cache=options.cache, encoding=settings.get("encoding"))
    print_skipped_files([Path(file).name for file in slides.group_problems()[0]])
    topic_options = get_topic_options(directory, settings)
    topics = extract_topics(slides, device=options.device, cache=options.cache, **topic_options)
    topics = apply_reviews(topics, review_files)
    if review_files:
        print_message(f"applied the review in {', '.join(map(str, review_files))}")
    table = topics.keyphrases(options.n, by=options.by)
    write_csv(table.round({"score": 4}), output, replaceable_headers=_REPLACEABLE_HEADERS)
    print_message(f"wrote {len(table):,} keyphrases of {len(slides):,} slides to {output}")
