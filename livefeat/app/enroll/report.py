"""What a source gave to an enrollment, and what was left out."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from livefeat.app.enroll.checks import CHECKS
from livefeat.app.enroll.collect import Person
from livefeat.errors import LivefeatError

LISTED_PEOPLE = 12


@dataclass
class Report:
    unit: Literal["photo", "frame"]
    seen: int = 0
    passed: int = 0
    added: int = 0
    """Of the photos or frames that passed, those that became crops."""
    failures: Counter[str] = field(default_factory=Counter)
    """How many failed each check."""
    left_out: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Photos by name, with the checks that each failed."""
    warnings: list[str] = field(default_factory=list)
    person: Person | None = field(default=None, repr=False)
    """In a video, the one who was enrolled."""
    others: list[Person] = field(default_factory=list, repr=False)

    def leave_out(self, photo: str, failed: tuple[str, ...]) -> None:
        self.left_out[photo] = self.left_out.get(photo, ()) + failed
        self.failures.update(failed)

    def remarks(self) -> list[str]:
        """What the user should know, a line each."""
        lines = [
            f"Skipped {photo}: {'; '.join(CHECKS[check].reason for check in failed)}"
            for photo, failed in self.left_out.items()
            if "unreadable" not in failed  # the warnings give the cause
        ]
        if self.others:
            lines.append("Only one person is enrolled; in a video, pick one with --face ID. These were seen:")
            if self.person:
                lines.append(f"  {self.person} (used)")
            longest = sorted(self.others, key=lambda other: -other.frames)[:LISTED_PEOPLE]
            lines += [f"  {other}" for other in sorted(longest, key=lambda other: other.id)]
            if len(self.others) > len(longest):
                lines.append(f"  and {len(self.others) - len(longest):,} more, for less time")
        return self.warnings + lines

    def causes(self) -> list[str]:
        """How often each check failed, a line each."""
        counts = [(CHECKS[check].reason, count) for check, count in (+self.failures).most_common()]
        if self.passed > self.added:
            counts.append(("it is near-identical to another crop", self.passed - self.added))
        return [f"  {count:>6,} of {self.seen:,}: {reason}" for reason, count in counts]


class EnrollmentError(LivefeatError):
    """Nothing was saved: the source gave too few good crops of the person. The notes give the causes."""

    report: Report
