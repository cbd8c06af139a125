"""The check of the layers in `make lint`, on small made-up trees."""
import sys

import pytest

from support.harness import ROOT, run

SOUND = {
    "formats/otf2/layout.h": "#include <otf2/otf2.h>",
    "formats/otf2/state.h": '#include "formats/otf2/layout.h"',
    "formats/otf2/reader.h": '#include "formats/model/defs.h"',
    "formats/runtime/links/probe.c": '#include "formats/runtime/team.h"',
    "libtrace/preload/preload.c": '#include "libtrace/core.h"\n#include "formats/otf2/reader.h"',
    "analyzer/report/out.c": "if (out->format == CS_JSON)",
    "analyzer/tuner/figures.c": '#include "analyzer/plots/chart.h"',
    "analyzer/main.c": '#include "analyzer/cli/args.h"\nout.format = CS_JSON;',
    "tests/web/test_page.py": "from support.harness import run",
}


def check(folder, files, status):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    return run(sys.executable, ROOT / ".ci/layers.py", folder, status=status).stdout


def test_a_sound_tree_passes(tmp_path):
    assert check(tmp_path, SOUND, 0) == ""


@pytest.mark.parametrize("file, text, reason", [
    ("analyzer/query/a.c", '#include "analyzer/analysis/bins.h"', "may not include"),
    ("analyzer/plots/a.h", '#include "analyzer/tuner/traced_matrix.h"', "may not include"),
    ("analyzer/cli/a.c", '#include "analyzer/commands/list.def"', "may not include"),
    ("formats/index/a.c", '#include "formats/otf2/reader.h"', "may not include"),
    ("formats/runtime/links/a.c", '#include "formats/folder/claim.h"', "may not include"),
    ("formats/journal/a.c", '#include "analyzer/base/xalloc.h"', "may not include"),
    ("libtrace/a.c", '#include "analyzer/base/xalloc.h"', "may not include"),
    ("analyzer/web/a.c", '#include "libtrace/core.h"', "may not include"),
    ("analyzer/base/a.c", '#include "../cli/args.h"', "from the root"),
    ("analyzer/trace/a.c", "#include <otf2/otf2.h>", "only formats/otf2/"),
    ("formats/journal/a.c", '#include "formats/otf2/state.h"', "only formats/otf2/"),
    ("analyzer/commands/a.c", "if (out->format != CS_TEXT)", "output format"),
    ("analyzer/web/a.c", "case CS_CSV:", "output format"),
    ("analyzer/analysis/a.c", "if (!out->format)", "output format"),
    ("tests/web/test_a.py", "from test_page import serving", "a test file is imported"),
    ("tests/support/a.py", "import web.test_page", "a test file is imported"),
    ("tests/unit/test_a.py", "from web import test_page", "a test file is imported"),
])
def test_a_breach_is_named_with_its_line(tmp_path, file, text, reason):
    [said] = check(tmp_path, {**SOUND, file: "\n" + text}, 1).splitlines()
    assert said.startswith(f"{file}:2: ") and reason in said


def test_a_new_folder_needs_a_layer(tmp_path):
    assert "analyzer/new/ has no layer" in check(tmp_path, {**SOUND, "analyzer/new/a.c": ""}, 1)
