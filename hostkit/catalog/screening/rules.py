"""What the screen withholds, by kind.

Each sign maps its ways, in the notation of `matcher`, to a phrase that shows the way.

There are more verbs than any list holds, but few subjects that an honest tool seldom raises. So
besides exact rules, each kind has loose ones, which need little more than the subject and give
way to a sign of honest use.
"""

from hostkit.catalog.screening import hiding, overriding, taking

RULES = {
    "override its instructions": overriding.RULES,
    "hide something from the user": hiding.RULES,
    "get secrets and pass them on": taking.RULES,
}
