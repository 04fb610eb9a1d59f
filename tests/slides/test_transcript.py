import random
from itertools import pairwise

import pytest

import lector_widgets as lw
from lector_widgets.errors import InputError
from lector_widgets.slides.length import reading_seconds
from lector_widgets.slides.transcript import format_position


def format_timestamp(seconds):
    return f"{int(seconds // 3600):02}:{int(seconds // 60 % 60):02}:{seconds % 60:06.3f}"


def format_cues(cues, suffix=".vtt"):
    """Return the text of a caption file with `cues`, each a (start, end, text)."""
    blocks = []
    for number, (start, end, text) in enumerate(cues, start=1):
        times = f"{format_timestamp(start)} --> {format_timestamp(end)}"
        blocks.append(f"{number}\n{times.replace('.', ',') if suffix == '.srt' else times}\n{text}")
    return "\n\n".join(["WEBVTT", *blocks] if suffix == ".vtt" else blocks) + "\n"


def read_transcript(directory, text, suffix=".vtt", encoding="utf-8"):
    path = directory / f"talk{suffix}"
    path.write_bytes(text.encode(encoding))
    return lw.read_slides(path, cache=False)


def list_bodies(slides):
    return slides.table["body"].tolist()


@pytest.mark.parametrize("suffix", [".vtt", ".srt"])
def test_pages_end_at_the_sentence_end_nearest_to_a_minute(tmp_path, suffix):
    cues = [
        (2, 50, "Okay, so a stack is last in,\nfirst out."),
        (50, 62, "A queue is"),
        (62, 100, "first in, first out."),
        (100, 115, "Dr. Knuth wrote about both."),
        (115, 170, "A heap keeps its minimum on top."),
    ]
    slides = read_transcript(tmp_path, format_cues(cues, suffix), suffix)
    assert slides.table[["start", "end", "body"]].to_numpy().tolist() == [
        [2, 50, "Okay, so a stack is last in, first out."],
        [50, 115, "A queue is first in, first out.\nDr. Knuth wrote about both."],
        [115, 170, "A heap keeps its minimum on top."],
    ]
    assert slides.table["title"][0] == "0:02 a stack is last in, first out."
    assert reading_seconds(slides)["seconds"].tolist() == [48, 65, 55]
    assert b"minimum" in slides.picture("talk", 3).data


def test_long_cue_is_split_in_proportion_to_its_sentences(tmp_path):
    slides = read_transcript(tmp_path, format_cues([(0, 120, "Stacks grows. Queues wait.")]))
    assert slides.table[["start", "end"]].to_numpy().tolist() == [[0, 60], [60, 120]]


def test_markup_sounds_and_comments_are_not_text(tmp_path):
    text = (
        "WEBVTT - lecture\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE checked by Ann\n\n"
        "4f2a/1-0\n00:01.000 --> 00:03.000 align:start position:0%\n"
        "<v Ann Lee>If <c.loud>a &lt; b</c>, read <i>data[sound]</i> &amp; stop.</v>\n\n"
        "00:03.000 --> 00:05.000\n[Music]\n\n"
        "00:05.000 --> 00:07.000\n&gt;&gt; (audience laughs) ♪ Yes.\n"
    )
    slides = read_transcript(tmp_path, text)
    assert list_bodies(slides) == ["If a < b, read data[sound] & stop.\nYes."]


def test_srt_styling_is_not_text(tmp_path):
    cue = (0, 2, '{\\an8}<font color="#ff0">While <b>i < n</b></font> we loop.')
    slides = read_transcript(tmp_path, format_cues([cue], ".srt"), ".srt")
    assert list_bodies(slides) == ["While i < n we loop."]


def test_speaker_labels_are_dropped_only_if_most_cues_have_one(tmp_path):
    cues = [(0, 2, "Ann Lee: Any questions?"), (2, 4, "s1024 (Bo): Yes: why?")]
    assert list_bodies(read_transcript(tmp_path, format_cues(cues))) == [
        "Any questions?\nYes: why?"
    ]
    cues = [(0, 2, "Step one: sort."), (2, 4, "Again."), (4, 6, "Again."), (6, 8, "Done.")]
    assert list_bodies(read_transcript(tmp_path, format_cues(cues))) == [
        "Step one: sort.\nAgain.\nAgain.\nDone."
    ]


def test_rolling_captions_give_each_line_once(tmp_path):
    cues = [
        (0, 2, " \ntoday<00:00:00.500><c> we</c><00:00:01.000><c> sort</c>"),
        (2, 2.01, "today we sort\n "),
        (2.01, 4, "today we sort\nan<00:00:03.000><c> array</c>"),
        (4, 4.01, "an array\n "),
        (4.01, 6, "an array\nin<00:00:05.000><c> memory</c>"),
    ]
    slides = read_transcript(tmp_path, format_cues(cues))
    assert list_bodies(slides) == ["today we sort an array in memory"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_japanese_lines_are_joined_without_spaces(tmp_path, encoding):
    cues = [
        (0, 30, "えー、今日は<ruby>再帰<rt>さいき</rt></ruby>に\nついて"),
        (30, 55, "説明します。［音楽］"),
        (55, 62, "関数が自分を"),
        (62, 110, "呼び出します"),
    ]
    slides = read_transcript(tmp_path, format_cues(cues).replace("\n", "\r\n"), encoding=encoding)
    assert list_bodies(slides) == [
        "えー、今日は再帰について説明します。",
        "関数が自分を呼び出します",
    ]
    assert slides.table["title"][0] == "0:00 今日は再帰について説明します。"


@pytest.mark.parametrize("suffix", [".vtt", ".srt"])
@pytest.mark.parametrize("timestamp", ["soon", "00:00:0x"])
def test_invalid_cue_is_reported_and_the_rest_is_read(tmp_path, suffix, timestamp):
    text = format_cues([(0, 2, "One."), (3, 4, "Two."), (5, 6, "Three.")], suffix)
    slides = read_transcript(tmp_path, text.replace("00:00:04", timestamp), suffix)
    assert list_bodies(slides) == ["One.\nThree."]
    assert "left out 1 block with no valid cue times, first in line" in slides.problems["cause"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [("Hello.\n", "neither WebVTT"), (format_cues([(0, 2, "[Music]")]), "no cues with speech")],
)
def test_file_without_speech_raises(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_transcript(tmp_path, text)


def test_transcript_and_deck_with_one_stem_are_two_materials(tmp_path):
    (tmp_path / "week1.vtt").write_text(format_cues([(0, 2, "Hello.")]))
    (tmp_path / "week1.md").write_text("---\nmarp: true\n---\n# Stacks\n")
    decks = lw.read_slides(tmp_path, cache=False).decks
    assert {name: deck.is_timed for name, deck in decks.items()} == {
        "week1": False,
        "week1 (transcript)": True,
    }


@pytest.mark.parametrize("seed", range(10))
def test_pages_keep_every_word_and_cover_the_recording(tmp_path, seed):
    generator, cues, start = random.Random(seed), [], 0
    for number in range(generator.randint(1, 150)):
        end = start + generator.randint(0, 8)
        cues.append((start, end, f"Word{number}" + generator.choice(["", ",", ".", ". More"])))
        start = end + generator.choice([0, 0, 1, 3])
    table = read_transcript(tmp_path, format_cues(cues)).table
    assert " ".join(table["body"]).split() == " ".join(text for *_, text in cues).split()
    times = [*table["start"], cues[-1][1]]
    assert table["end"].tolist() == times[1:]
    assert len(table) == 1 or all(30 <= end - start <= 100 for start, end in pairwise(times))


def test_format_position_adds_hours_only_if_needed():
    assert [format_position(s) for s in (5.9, 3599, 3725)] == ["0:05", "59:59", "1:02:05"]


def test_real_transcripts_have_pages_of_whole_sentences(real_data):
    slides = lw.read_slides(real_data / "transcripts", cache=False)
    table = slides.table
    assert len(slides.decks) == 3
    assert slides.problems.empty
    assert (table["end"] - table["start"]).between(45, 90).all()
    assert table["body"].str.contains(r"[.?!]$").all()
