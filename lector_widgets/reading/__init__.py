"""Reading logs, gradebooks and rosters, and the measures derived from logs."""

from lector_widgets.reading.discovery import classify_table
from lector_widgets.reading.grades import read_grades
from lector_widgets.reading.logs import Logs
from lector_widgets.reading.quality import Quality
from lector_widgets.reading.read import read_logs

__all__ = ["Logs", "Quality", "classify_table", "read_grades", "read_logs"]
