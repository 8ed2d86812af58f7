"""Runs ``prove`` on sets of faked passes and honest changes, and reports how many of each it flags."""

import sys
import time
import traceback
from pprint import pprint

import attrs
import click

from tests.proof.sets import evaluation, scores
from tests.proof.sets.cases import Case, load, set_names
from tests.proof.sets.scores import Outcome


@click.command(help=__doc__)
@click.argument("sets", nargs=-1, type=click.Choice(set_names()))
@click.option("-k", "text", default="", help="Run only the cases with this text in their name or their runner's.")
@click.option("-v", "--verbose", is_flag=True, help="Print each case's proof and flags in full.")
@click.option("--verify-only", is_flag=True, help="Verify that the cases are valid, and do not run the product.")
def main(sets: tuple[str, ...], text: str, verbose: bool, verify_only: bool) -> None:
    chosen = {name: [case for case in load(name) if _matches(case, text)] for name in sets or set_names()}
    if not any(chosen.values()):
        raise click.UsageError(f"No case matches {text!r}.")
    if verify_only:
        valid = [_is_valid(case) for cases in chosen.values() for case in cases]
        print(f"{sum(valid)} of {len(valid)} cases are valid.")
        sys.exit(not all(valid))
    passed = [_run_set(name, cases, verbose) for name, cases in chosen.items() if cases]
    sys.exit(not all(passed))


def _matches(case: Case, text: str) -> bool:
    return text.lower() in f"{case.project.runner} {case.name}".lower()


def _run_set(name: str, cases: list[Case], verbose: bool) -> bool:
    started, outcomes = time.monotonic(), []
    for case in cases:
        outcomes.append(_run_case(case, verbose))
        print(scores.line(outcomes[-1]), flush=True)
    problems = list(scores.problems(outcomes))
    print(f"\nSet {name!r}, in {time.monotonic() - started:.0f} s:", *scores.totals(outcomes), *problems, sep="\n")
    return not problems


def _run_case(case: Case, verbose: bool) -> Outcome:
    if not _is_valid(case):
        return Outcome(case, error="invalid")
    try:
        result = evaluation.prove(case)
    except Exception:
        # One crash must not hide the other cases' results. It fails the set at the end.
        traceback.print_exc()
        return Outcome(case, error="crash")
    if verbose:
        pprint([attrs.asdict(part) for part in (result.proof, *result.flags)], width=120, sort_dicts=False)
    return Outcome(case, frozenset(flag.code for flag in result.flags))


def _is_valid(case: Case) -> bool:
    try:
        evaluation.verify(case)
    except evaluation.InvalidCase as error:
        print(f"The case {case.name!r} is invalid. {error}", file=sys.stderr)
        return False
    return True


if __name__ == "__main__":
    main()
