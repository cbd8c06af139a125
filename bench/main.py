"""Runs the benchmarks, and prints each figure beside its goal. `make bench` calls it."""
import argparse
import importlib
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
NAMES = sorted(path.stem for path in HERE.glob("*.py") if path.stem not in ("main", "common"))


def meets(value: float, goal: str) -> bool:
    relation, bound = goal.split()
    return value >= float(bound) if relation.startswith(">") else value <= float(bound)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--scratch", type=Path, required=True, help="needs about 20 GB")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that all run")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)}; default: all")
    options = parser.parse_args()
    missed = 0
    for name in options.names or NAMES:
        module = importlib.import_module(name)
        scratch = options.scratch.resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        print(f"\n{name}: {' '.join((module.__doc__ or '').split())}", flush=True)
        # A command's peak memory is at least its parent's, which an earlier benchmark would raise.
        with ProcessPoolExecutor(1) as apart:
            rows = apart.submit(module.measure, options.build.resolve(), scratch, options.quick)
        for label, value, goal in rows.result():
            verdict = goal and f"goal {goal}: {'met' if meets(value, goal) else 'MISSED'}"
            missed += verdict.endswith("MISSED")
            print(f"  {label:<84} {value:>10,.2f}  {verdict}".rstrip(), flush=True)
    print(f"\n{missed} goals missed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
