"""Sentences about issues that every format shares. They hold names from traces, so each format must escape them."""

from firstfault.issues.contrast import Difference
from firstfault.issues.views import Issue, IssueDetail
from firstfault.model.phrases import joined


def percent(share: float) -> str:
    """Returns a share in two or three digits. Only none is 0%, and only all is 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.995 <= share < 1:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def many(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def reach(issue: Issue) -> str:
    """Returns how far an issue reaches, such as "52 runs, 47 users, since release 1.5.0"."""
    users = many(issue.users, "user") if issue.users else ""
    return joined(
        ", ", many(issue.runs, "run"), users, f"since release {issue.first_release}" if issue.first_release else ""
    )


def set_apart(difference: Difference) -> str:
    return (
        f"{difference.words}: {percent(difference.share)}, against {percent(difference.healthy_share)} of healthy runs"
    )


def disliked(issue: IssueDetail) -> str:
    """Returns how its runs were received, or nothing if no run of the workflow has feedback."""
    ours, rest = issue.feedback, issue.feedback_of_other_runs
    if not (ours.liked or ours.disliked or rest.liked or rest.disliked):
        return ""
    return (
        f"{percent(ours.disliked_share)} of its runs were disliked ({ours.disliked:,} of {ours.runs:,}), "
        f"against {percent(rest.disliked_share)} of the rest ({rest.disliked:,} of {rest.runs:,})"
    )
