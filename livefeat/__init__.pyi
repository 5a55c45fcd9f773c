from .app.api import TrackedFrame, align, assess, detect, draw, track
from .app.enroll.enroll import enroll
from .app.enroll.enroller import Enroller
from .app.enroll.manifest import Enrollment, load_enrollment
from .app.enroll.report import EnrollmentError
from .crops.quality import Quality
from .errors import LivefeatError
from .runs.blinks import BlinkDetector
from .runs.records import Record
from .runs.run import Run, load_run
from .tracking.tracker import Tracker
from .vision.face import Face
from .vision.landmarks import POINT_NAMES

__version__: str
__all__ = [
    "POINT_NAMES",
    "BlinkDetector",
    "Enroller",
    "Enrollment",
    "EnrollmentError",
    "Face",
    "LivefeatError",
    "Quality",
    "Record",
    "Run",
    "TrackedFrame",
    "Tracker",
    "align",
    "assess",
    "detect",
    "draw",
    "enroll",
    "load_enrollment",
    "load_run",
    "track",
]
