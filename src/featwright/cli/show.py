"""featwright show"""

from featwright.cli import options
from featwright.cli.console import results


def show(plan: options.PlanFile, operators: options.Operators = None) -> None:
    """Show a plan's features, and how they did on unseen rows."""
    from featwright.report.terminal import print_plan

    print_plan(options.load_plan(plan, operators), results())
