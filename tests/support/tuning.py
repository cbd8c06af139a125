"""Runs the tuner, and writes and reads its files.

TUNE_MPIEXEC names the launcher of another Open MPI, for a BUILD made with that."""
import json
import os
import re
from pathlib import Path

import pytest

from support.harness import OPENMPI, collscope, run

MPIEXEC = os.environ.get("TUNE_MPIEXEC", "mpiexec.openmpi")
IDS = {"allgather": 0, "allgatherv": 1, "allreduce": 2, "alltoall": 3, "alltoallv": 4, "barrier": 6,
       "bcast": 7, "exscan": 8, "gather": 9, "reduce": 11, "reduce_scatter": 12,
       "reduce_scatter_block": 13, "scan": 14, "scatter": 15}
RULE_KEYS = ["msg_size_min", "alg", "faninout", "seg_size"]
HEADER = ("run,collective,ranks,hosts,bytes,matrix,calls,traced_s,algorithm,name,fanout,segment,"
          "round,iterations,seconds,failure\n")


def open_mpi_major():
    said = run(Path(MPIEXEC).with_name("ompi_info"), "--version").stdout
    return int(re.search(r"Open MPI v(\d+)", said)[1])


JSON_RULES = open_mpi_major() >= 6
needs_open_mpi_6 = pytest.mark.skipif(not JSON_RULES, reason="needs a build for Open MPI 6")
classic_only = pytest.mark.skipif(JSON_RULES, reason="Open MPI 6 misreads such classic rules")


def launch(ranks, *command, **options):
    return run(MPIEXEC, "--oversubscribe", "-n", ranks, *command, **options)


def tune(ranks, *words, **options):
    return json.loads(launch(ranks, OPENMPI.collscope, "tune", "--json", *words, **options).stdout)


def using(rules):
    return {"OMPI_MCA_coll_tuned_use_dynamic_rules": 1,
            "OMPI_MCA_coll_tuned_dynamic_rules_filename": rules}


def rows(op, ranks, size, algorithm, name, seconds, rounds=7, run_id=1, hosts=1):
    return "".join(f"{run_id},{op},{ranks},{hosts},{size},0,0,0,{algorithm},{name},4,0,{i},10,"
                   f"{seconds},\n" for i in range(rounds))


def bcast_won(**options):
    return (HEADER + rows("bcast", 4, 1024, 0, "built-in", 2e-6, **options)
            + rows("bcast", 4, 1024, 6, "binomial", 1e-6, **options))


def write(path, text):
    path.write_bytes(text.encode())
    return path


def read_rules(path):
    """{collective: {ranks: [[size, algorithm, fan-out, segment], ...]}}"""
    if path.read_text().startswith("{"):
        return {op: {block["comm_size_min"]: [[rule[key] for key in RULE_KEYS]
                                              for rule in block["rules"]] for block in blocks}
                for op, blocks in json.loads(path.read_text())["collectives"].items()}
    numbers = map(int, re.sub("#.*", "", path.read_text()).split())
    names = {number: name for name, number in IDS.items()}
    rules = {names[next(numbers)]: {next(numbers): [[next(numbers) for _ in range(4)]
                                                    for _ in range(next(numbers))]
                                    for _ in range(next(numbers))}
             for _ in range(next(numbers))}
    assert next(numbers, None) is None
    return rules


def rules_text(rules):
    words = [len(rules)]
    for op, blocks in rules.items():
        words += [IDS[op], len(blocks)]
        for ranks, block in blocks.items():
            words += [ranks, len(block), *(number for rule in block for number in rule)]
    return "\n".join(map(str, words)) + "\n"


def tempting_rules(folder, algorithms, turn, *promises, ranks=(2, 3, 4, 7)):
    """Rules from measurements in which every algorithm wins, and the best changes with size."""
    text = HEADER
    for op, choices in algorithms.items():
        for size in ranks:
            for step, block in enumerate([8, 64, 512, 4096, 32768]):
                text += rows(op, size, block, 0, "built-in", 1e-3)
                for place, (number, name) in enumerate(choices):
                    order = (place + turn) % len(choices)
                    seconds = 1e-6 if (place + turn + step) % len(choices) == 0 else 2e-6
                    text += rows(op, size, block, number, name, seconds * (1 + order / 10))
    collscope("tune", "-o", folder / "rules", *promises, write(folder / "raw.csv", text))
    return folder / "rules"
