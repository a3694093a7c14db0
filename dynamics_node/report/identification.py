"""The report of ``dynamics identify``."""

from collections.abc import Sequence
from typing import Any

from dynamics_node.identification.findings import Findings
from dynamics_node.identification.identify import Comparison, Identification
from dynamics_node.report.page import Page
from dynamics_node.report.validation import over_time, over_velocity
from dynamics_node.text import PathLike

COMPARISON_HEADER = ("joint", "RMS error before", "RMS error after", "RMS effort")

_BODY_HEADER = ("link", "mass before", "mass", "±", "centre x", "y", "z", "±", "determined, of 10")


def comparison_rows(comparison: Comparison) -> list[tuple[Any, ...]]:
    """Return a row under :data:`COMPARISON_HEADER` for each joint."""
    return [
        (before.joint, before.rms_error, after.rms_error, after.rms_effort)
        for before, after in zip(comparison.before.joints, comparison.after.joints, strict=True)
    ]


def write_identification(path: PathLike, found: Identification, warnings: Sequence[str]) -> None:
    """Write before and after, the residuals, the values with their uncertainty, and the gaps."""
    robot = found.robot
    page = Page(f"Identification of {robot.description.name}")
    page.verdict(found.summary, good=found.comparison.improved)
    page.bullets(warnings)
    if found.validation:
        page.heading("Before and after, on the validation recording")
        page.table(COMPARISON_HEADER, comparison_rows(found.validation))
    page.heading("Before and after, on data left out of the fit")
    page.paragraph(
        "Each fifth of the recording is predicted by a fit to the other four. If the motion "
        "repeats, those have seen its like, and another motion given as --validation is the harder "
        f"test. The written model is fitted to all of it, and is {found.training.rms_error:.3g} "
        "N m off there. "
        f"Positions and efforts are filtered at {found.held_out.samples.cutoff:g} Hz."
    )
    page.table(COMPARISON_HEADER, comparison_rows(found.held_out))
    page.heading("Residuals")
    shown = found.comparison
    samples, errors = shown.samples, {"before": shown.error_before, "after": shown.error_after}
    measured = robot.effort_from_measurement(samples.reported)
    efforts = {"measured": measured} | {name: measured + error for name, error in errors.items()}
    where = "the validation recording" if found.validation else "data left out of the fit"
    page.figure(over_time(robot.joints, samples, efforts), f"Efforts, on {where}.")
    page.figure(
        over_time(robot.joints, samples, errors),
        "Predicted minus measured effort.",
    )
    page.figure(
        over_velocity(robot.joints, samples, errors), "The same over each joint's velocity."
    )
    page.heading("What the motion could not identify")
    page.bullets(found.findings.unidentified or ["Nothing that this fit looks for."])
    _values(page, found.findings)
    page.write(path)


def _values(page: Page, findings: Findings) -> None:
    page.heading("Values and their uncertainty")
    page.paragraph(
        "In SI units. ± is one standard deviation, given the form of the model and the prior; it "
        "allows for errors that are smooth or repeat."
    )
    if findings.bodies:
        page.table(
            _BODY_HEADER,
            [
                (
                    item.link, item.mass_before, item.mass, _rough(item.mass_deviation),
                    *(round(x, 4) for x in item.center_of_mass), _rough(max(item.center_deviation)),
                    round(item.determined, 1),
                )
                for item in findings.bodies
            ],
        )  # fmt: skip
    if findings.drives:
        page.table(
            ("joint", "parameter", "before", "after", "±", "determined"),
            [
                (
                    item.joint, item.name, item.before, item.after, _rough(item.deviation),
                    "yes" if item.determined else "no",
                )
                for item in findings.drives
            ],
        )  # fmt: skip
    page.table(("joint", "noise that it was weighted by"), findings.noise.items())


def _rough(deviation: float) -> float:
    return float(f"{deviation:.2g}")
