"""`lector doctor`: check an installation, and print a remedy for each fault."""

import argparse

from lector_widgets.cli.diagnostics import CHECKS, Check, Finding, format_pip_command
from lector_widgets.cli.output import Subparsers
from lector_widgets.formatting import format_count


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("doctor", help="check the installation, and say how to fix it")
    parser.set_defaults(run_command=run_command)


def run_command(_options: argparse.Namespace) -> int:
    width, fault_count = max(map(len, CHECKS)), 0
    for name, check in CHECKS.items():
        finding = _run_check(check)
        fault_count += finding.level == "FAULT"
        print(f"{finding.level:<5}  {name:<{width}}  {finding.text}", flush=True)
        if finding.remedy:
            print(f"{'':<{width + 9}}{finding.remedy}")
    print(
        f"\n{format_count(fault_count, 'fault')} to fix." if fault_count else "\nLector is ready."
    )
    return 1 if fault_count else 0


def _run_check(check: Check) -> Finding:
    try:
        return check()
    except Exception as error:  # a broken library can raise anything, and the rest must still run
        cause = str(error).strip().partition("\n")[0]
        remedy = f"Reinstall the package at fault. This may name it: {format_pip_command('check')}"
        return Finding("FAULT", f"{type(error).__name__}: {cause}", remedy)
