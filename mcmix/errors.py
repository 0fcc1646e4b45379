"""The errors and warnings that users see."""


class McmixError(ValueError):
    """Bad or infeasible input. The message is complete and is shown without a traceback."""


class UsageError(McmixError):
    """Options that are missing, out of range or at odds with each other."""


class OutOfTime(McmixError):
    """The time budget ended before the run did."""


class ConvergenceWarning(UserWarning):
    """A result was returned although its chains did not converge."""
