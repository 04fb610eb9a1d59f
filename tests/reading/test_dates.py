"""Date and time formats, date order and time zones."""

import pandas as pd
import pytest
from babel.dates import format_date

import lector_widgets as lw
from lector_widgets.errors import SettingError
from tests.reading.log_fixtures import DAY, LECTURES, create_log


def read_times(*times, **options):
    frame = create_log(*(f"a A OPEN {n} -" for n in range(1, len(times) + 1)))
    return lw.read_logs(frame.assign(eventtime=times), **options)


@pytest.mark.parametrize(
    "text",
    [
        "2024-04-18 13:05:09.0000000",
        "2024-04-18T13:05:09Z",
        "2024-04-18T13:05:09.000+09:00",
        "2024/4/18 13:05:09",
        "18.04.2024 13:05:09",
        "4/18/2024 1:05:09 PM",
        "18-Apr-24 13:05:09",
        "Thursday, April 18, 2024 1:05:09 pm",
        "2024年4月18日(木) 13時05分09秒",
        "令和6年4月18日 午後1:05:09",
        "２０２４／０４／１８　１３：０５：０９",
        "20240418130509",
        "45400.54524",
        "1713445509",
        "1713445509000",
    ],
)
def test_time_format_is_parsed(text):
    assert read_times(text).events["time"][0] == pd.Timestamp("2024-04-18 13:05:09")


def test_date_order_is_inferred_or_set():
    with pytest.raises(
        lw.InputError, match=r"row 1: .* may be 01 February 2024 .* 02 January 2024"
    ):
        read_times("01/02/2024 10:00")
    with pytest.raises(lw.InputError, match=r"may be 18 April 2024 .* or 24 April 2018"):
        read_times("24-04-18 10:00:00")
    with pytest.raises(lw.InputError, match="another order than other rows"):
        read_times("13/02/2024 10:00", "02/13/2024 10:00")
    assert read_times("01/02/2024 10:00", date_order="mdy").events["time"][0].month == 1
    assert read_times("01/02/2024 10:00", "13/02/2024 10:00").events["time"][0].month == 2


@pytest.mark.parametrize("text", ["55:18.0", "2024-04-18", "soon"])
def test_read_logs_raises_when_no_time_is_valid(text):
    with pytest.raises(lw.InputError, match="cannot be read"):
        read_times(text)


def test_read_logs_warns_when_seconds_are_truncated():
    with pytest.warns(lw.InputWarning, match="Excel cuts seconds"):
        read_times(*(f"2024/4/8 10:{minute:02}" for minute in range(20)))


def test_time_zone_mismatch_raises_until_zones_are_set():
    times = [f"{DAY} 0{hour}:{minute:02}:30" for hour in (1, 4) for minute in range(60)]
    with pytest.raises(lw.InputError, match=r"0% of events are in class, but 100% .* 9 h later"):
        read_times(*times, lectures=LECTURES)
    for logs in (
        read_times(*times, lectures=LECTURES, timezone="Asia/Tokyo", log_timezone="UTC"),
        read_times(*(time + "Z" for time in times), lectures=LECTURES, timezone="Asia/Tokyo"),
    ):
        assert len(logs.select(period="in")) == 120
        assert len(logs.until(f"{DAY} 10:10")) == 10
        assert len(logs.until(logs.lectures["end"][0])) == len(logs.page_by_minute(1)) == 60
    with pytest.warns(lw.InputWarning, match="no event during the lectures"):
        unshifted = read_times(*times, lectures=LECTURES, timezone="UTC", log_timezone="UTC")
    assert len(unshifted.select(period="in")) == 0


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_gap_across_daylight_saving_change_is_elapsed_time(zone):
    logs = read_times("2024-10-27T02:59:00+02:00", "2024-10-27T02:01:00+01:00", timezone=zone)
    assert logs.activity()["READ_TIME"].tolist() == [120]


@pytest.mark.parametrize(
    "text",
    [
        "Dienstag, 12. März 2024, 14:10",
        "Di., 12. Mär. 2024 um 14:10 Uhr",
        "mardi 12 mars 2024 à 14h10",
        "martes, 12 de marzo de 2024, 2:10 p. m.",
        "mar, 12 mar 2024 14:10",
        "mar 2024-03-12 14:10",
        "terça-feira, 12 de março de 2024 às 14:10",
        "вторник, 12 марта 2024 г., 14:10",
        "2024. március 12., kedd 14:10",
        "12 Mart 2024 Salı 14:10",
        "tiistai 12. maaliskuuta 2024 klo 14.10",
        "Thứ Ba, 12 tháng 3 2024, 2:10 PM",
        "12 มีนาคม 2567 14:10",
        "١٢ مارس ٢٠٢٤ ١٤:١٠",
        "2024年 03月 12日(火曜日) 14:10",
        "24年 03月 12日 14:10",
        "令和 6年 3月12日（火） 午後2時10分",
        "R6.3.12 14:10",
        "2024年3月12日 星期二 下午2:10",
        "民國113年3月12日 週二 14:10",
        "2024년 3월 12일 화요일 오후 2:10",
        "2024. 3. 12. 오후 2:10:00",
        "Tue Mar 12 14:10:00 2024",
        "Tuesday, 12 March 2024, 2:10 PM",
    ],
)
def test_localized_date_names_are_parsed(text):
    assert read_times(text).events["time"][0] == pd.Timestamp("2024-03-12 14:10")


@pytest.mark.parametrize(
    ("text", "month"),
    [
        ("14. marraskuuta 2024 14:10", 11),  # starts like March
        ("14 listopada 2024 14:10", 11),  # Polish
        ("14. listopada 2024. 14:10", 10),  # Croatian
    ],
)
def test_similar_month_names_are_distinguished(text, month):
    assert read_times(text).events["time"][0].month == month


@pytest.mark.filterwarnings("ignore::lector_widgets.InputWarning")
@pytest.mark.parametrize("locale", ["ca", "cs", "da", "el", "fr", "id", "it", "lt", "nl", "uk"])
def test_cldr_format_is_parsed_for_every_month(locale):
    days = pd.date_range("2024-01-14", periods=12, freq="31D")
    texts = [f"{format_date(day, 'full', locale)} 14:10" for day in days]
    assert read_times(*texts).events["time"].tolist() == list(days + pd.Timedelta("14:10:00"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-05-14", "2024-05-14"),
        ("2024/5/14", "2024-05-14"),
        ("14.05.2024", "2024-05-14"),
        ("14. Mai 2024", "2024-05-14"),
        ("May 14, 2024 2:10 PM", "2024-05-14 14:10"),
        ("令和6年5月14日", "2024-05-14"),
    ],
)
def test_until_accepts_the_formats_of_a_log(text, expected):
    assert read_times(f"{DAY} 10:00").until(text).cutoff == pd.Timestamp(expected)


def test_until_uses_date_order_or_raises():
    assert read_times(f"{DAY} 10:00", date_order="dmy").until("01/05/2024").cutoff.month == 5
    with pytest.raises(SettingError, match="may be several dates") as raised:
        read_times(f"{DAY} 10:00").until("01/05/2024")
    assert raised.value.setting == "until"
