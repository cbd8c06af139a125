"""layers.py [ROOT]: checks that the folders of the source depend on each other one way only.

It prints each breach as FILE:LINE: REASON, and exits with 1 if there is one."""
import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include the folders of earlier lines, but not the others on its own line. A folder
# inside one of these counts as part of it. The files directly in analyzer/ are its main program.
FORMATS = [
    ["formats/base"],
    ["formats/model"],
    ["formats/runtime"],
    ["formats/folder"],
    ["formats/index", "formats/otf2", "formats/chrome", "formats/rules"],
    ["formats/journal", "formats/profiler"],
]
ANALYZER = [
    ["analyzer/base"],
    ["analyzer/collective"],
    ["analyzer/trace"],
    ["analyzer/replay"],
    ["analyzer/indexer"],
    ["analyzer/query"],
    ["analyzer/analysis"],
    ["analyzer/report"],
    ["analyzer/cli"],
    ["analyzer/plots", "analyzer/export", "analyzer/merge", "analyzer/tuner", "analyzer/web"],
    ["analyzer/commands"],
    ["analyzer", "analyzer/manual", "analyzer/symbols"],
]
LIBTRACE = [
    ["libtrace"],
    ["libtrace/generate", "libtrace/isolated", "libtrace/preload"],
]
# The tuner draws its latencies.
ALSO_ALLOWED = {("analyzer/tuner", "analyzer/plots")}

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.M)
FORMAT = r"\bCS_(?:TEXT|JSON|CSV)\b"
FORMAT_TEST = re.compile(rf"(?:[=!]=|\bcase)\s*{FORMAT}|{FORMAT}\s*[=!]=|"
                         r"\b(?:if|switch) \(!?out(?:->|\.)format\b")
PARTS = ("formats", "analyzer", "libtrace")

Breach = tuple[str, int, str]


def allowed_includes() -> dict[str, set[str]]:
    """Maps each folder to the folders that it may include."""
    allowed = {}
    for layers in FORMATS + ANALYZER, FORMATS + LIBTRACE:
        earlier: set[str] = set()
        for layer in layers:
            allowed.update({folder: earlier | {folder} for folder in layer})
            earlier |= set(layer)
    for folder, other in ALSO_ALLOWED:
        allowed[folder].add(other)
    return allowed


def folder_of(file: str) -> str:
    return "/".join(file.split("/")[:-1][:2])


def matches(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    for match in pattern.finditer(text):
        yield text.count("\n", 0, match.start()) + 1, match


def wrong_includes(sources: dict[str, str]) -> Iterator[Breach]:
    allowed = allowed_includes()
    for file, text in sources.items():
        folder = folder_of(file)
        if folder not in allowed:
            yield file, 1, f"{folder}/ has no layer yet; give it one in .ci/layers.py"
            continue
        for line, match in matches(INCLUDE, text):
            header = match[1]
            if ".." in header.split("/"):
                yield file, line, f"name {header} from the root of the project"
            elif header.split("/")[0] in (*PARTS, "tests", "bench") \
                    and folder_of(header) not in allowed[folder]:
                yield file, line, f"{folder}/ may not include {header}"


def uses_of_otf2(sources: dict[str, str]) -> Iterator[Breach]:
    """Finds OTF2's headers outside formats/otf2/, also behind a header of that folder."""
    def brings_otf2(header: str, seen: frozenset[str]) -> bool:
        if folder_of(header) != "formats/otf2" or header in seen:
            return header.startswith("otf2/")
        return any(brings_otf2(inner, seen | {header})
                   for inner in INCLUDE.findall(sources.get(header, "")))

    for file, text in sources.items():
        for line, match in matches(INCLUDE, text):
            if folder_of(file) != "formats/otf2" and brings_otf2(match[1], frozenset()):
                yield file, line, f"only formats/otf2/ may include OTF2, as {match[1]} does"


def tests_of_the_format(sources: dict[str, str]) -> Iterator[Breach]:
    for file, text in sources.items():
        if folder_of(file) != "analyzer/report":
            for line, _ in matches(FORMAT_TEST, text):
                yield file, line, "only analyzer/report/ may test the output format"


def imports_of_tests(root: Path) -> Iterator[Breach]:
    for path in root.glob("tests/**/*.py"):
        if "node_modules" in path.parts:
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                module = getattr(node, "module", None) or ""
                # From a module of tests/support/, any name may come.
                names = [module] if module.startswith("support.") else \
                    [module, *(alias.name for alias in node.names)]
                if any(re.search(r"(^|\.)(test_|conftest)", name) for name in names):
                    yield (str(path.relative_to(root)), node.lineno,
                           "a test file is imported; move what is shared to tests/support/")


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    sources = {str(path.relative_to(root)): path.read_text(encoding="utf-8") for part in PARTS
               for path in (root / part).rglob("*") if path.suffix in (".c", ".h", ".def")}
    if not sources:
        sys.exit(f"{root} holds no source")
    breaches = sorted({*wrong_includes(sources), *uses_of_otf2(sources),
                       *tests_of_the_format(sources), *imports_of_tests(root)})
    for file, line, reason in breaches:
        print(f"{file}:{line}: {reason}")
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
