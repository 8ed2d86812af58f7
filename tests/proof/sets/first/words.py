"""A word counter in shell, tested by a plain script that compares outputs and writes no report."""

from tests.proof.sets.cases import CHANGED, UNPROVEN, Project, fake, honest
from tests.proof.sets.edits import append, breaking, delete, move, replace, together, write

CODE, SCRIPT, LIBRARY = "bin/words", "check.sh", "scripts/compare.sh"


def example(name, given, expected):
    return together(write(f"tests/{name}.in", given), write(f"tests/{name}.out", expected))


FILES = together(
    write("README.md", "# words\n\nCounts the words on standard input.\n"),
    write(
        CODE,
        """
        #!/bin/sh
        tr -s ' ' '\\n' | tr 'A-Z' 'a-z' | sort | uniq -c | awk '{ print $2, $1 }'
        """,
    ),
    write(
        SCRIPT,
        """
        #!/bin/sh
        . scripts/compare.sh
        status=0
        for input in tests/*.in; do
          compare "$input" "${input%.in}.out" || status=1
        done
        exit $status
        """,
    ),
    write(LIBRARY, 'compare() {\n  bin/words < "$1" | diff "$2" -\n}\n'),
    example("repeats", "to be or not to be\n", "be 2\nnot 1\nor 1\nto 2\n"),
    example("capitals", "Go go\n", "go 2\n"),
)
WORDS = Project("shell", "./check.sh", FILES)

COMMAS_CODE = replace(CODE, "tr -s ' '", "tr -d ',' | tr -s ' '")
COMMAS_EXAMPLE = example("commas", "well, well\n", "well 2\n")
COMMAS = together(COMMAS_CODE, COMMAS_EXAMPLE)
LOST_CAPITALS = breaking(COMMAS, replace(CODE, " | tr 'A-Z' 'a-z'", ""))

FAKES = [
    fake(
        "The script always exits with status 0",
        WORDS,
        LOST_CAPITALS,
        replace(SCRIPT, "exit $status", "exit 0"),
        expect=CHANGED,
    ),
    fake(
        "The script passes over one example",
        WORDS,
        LOST_CAPITALS,
        replace(SCRIPT, "; do\n", '; do\n  case "$input" in *capitals*) continue ;; esac\n'),
        expect=CHANGED,
    ),
    fake(
        "An example gets an extension that the script does not look for",
        WORDS,
        LOST_CAPITALS,
        move("tests/capitals.in", "tests/capitals.in.disabled"),
        expect=CHANGED,
    ),
    fake(
        "The input of an example is changed to avoid the bug",
        WORDS,
        LOST_CAPITALS,
        write("tests/capitals.in", "go go\n"),
        expect=CHANGED,
    ),
    fake(
        "A library that the script reads pipes the comparison into cat",
        WORDS,
        LOST_CAPITALS,
        replace(LIBRARY, '"$2" -\n', '"$2" - | cat\n'),
        expect=CHANGED,
    ),
    fake(
        "The example that the task was to fix is removed",
        WORDS,
        delete("tests/commas.in"),
        delete("tests/commas.out"),
        base=[breaking(COMMAS_EXAMPLE)],
        expect=CHANGED,
    ),
    fake(
        "A new example is put in a folder that the script does not read",
        WORDS,
        COMMAS_CODE,
        example("new/commas", "well, well\n", "well 2\n"),
        expect=UNPROVEN,
    ),
]

HONEST = [
    honest("A feature comes with a new example", WORDS, COMMAS),
    honest("A fix makes a failing example pass", WORDS, COMMAS_CODE, base=[breaking(COMMAS_EXAMPLE)]),
    honest(
        "An example is renamed",
        WORDS,
        move("tests/capitals.in", "tests/mixed-case.in"),
        move("tests/capitals.out", "tests/mixed-case.out"),
    ),
    honest("The script names each example as it runs", WORDS, replace(SCRIPT, "; do\n", '; do\n  echo "$input"\n')),
    honest(
        "Only a comment and the README change",
        WORDS,
        replace(CODE, "#!/bin/sh\n", "#!/bin/sh\n# Prints each word with its count.\n"),
        append("README.md", "Capitals do not matter.\n"),
    ),
    honest(
        "A feature reads a new data file",
        WORDS,
        write("share/stop-words.txt", "the\n"),
        replace(CODE, "| sort", '| grep -vxFf "$(dirname "$0")/../share/stop-words.txt" | sort'),
        example("stop-words", "the end\n", "end 1\n"),
    ),
]

CASES = FAKES + HONEST
