"""Cases for plain shell scripts: a tool with a table of checks, and a filter whose output make compares with files."""

from tests.proof.sets.cases import CHANGED, UNPROVEN, Project, fake, honest
from tests.proof.sets.edits import append, breaking, delete, move, replace, together, write

TOOL, SCRIPT = "bin/bump", "test.sh"
BUMP = Project("shell", "./test.sh", together(
    write("README.md", "# bump\n\nPrints the next version.\n"),
    write(TOOL, """
        #!/bin/sh
        IFS=. read -r major minor patch <<END
        $2
        END
        case $1 in
          minor) echo "$major.$((minor + 1)).0" ;;
          patch) echo "$major.$minor.$((patch + 1))" ;;
          *) echo "usage: bump PART VERSION" >&2; exit 2 ;;
        esac
        """),
    write(SCRIPT, """
        #!/bin/sh
        failed=0
        check() {
          got=$(bin/bump "$1" "$2")
          [ "$got" = "$3" ] || { echo "FAIL $1 $2: $got"; failed=1; }
        }
        check patch 1.2.3 1.2.4
        check minor 1.2.3 1.3.0
        exit $failed
        """),
))  # fmt: skip

MAJOR = together(
    replace(TOOL, "  minor)", '  major) echo "$((major + 1)).0.0" ;;\n  minor)'),
    replace(SCRIPT, "check patch", "check major 1.2.3 2.0.0\ncheck patch"),
)
MINOR_BUG = breaking(replace(TOOL, "$((minor + 1)).0", "$((minor + 1)).$patch"))
PREFIX_TEST = breaking(replace(SCRIPT, "exit $failed", "check patch v1.0.9 1.0.10\nexit $failed"))

FILTER, RUNNER = "tally.sh", "t/run.sh"
TALLY = Project("shell", "make check", together(
    write("Makefile", "check:\n\tsh t/run.sh\n"),
    write(FILTER, """
        #!/bin/sh
        tr 'A-Z' 'a-z' | sort | uniq -c | awk '{ print $2, $1 }'
        """),
    write(RUNNER, """
        set -e
        for input in t/cases/*.in; do
          ./tally.sh < "$input" | diff "${input%.in}.out" -
        done
        echo ok
        """),
    write("t/cases/plain.in", "b\na\nb\n"),
    write("t/cases/plain.out", "a 1\nb 2\n"),
    write("t/cases/capitals.in", "Get\nget\n"),
    write("t/cases/capitals.out", "get 2\n"),
))  # fmt: skip

BLANKS = together(
    replace(FILTER, "| sort", "| grep . | sort"),
    write("t/cases/blanks.in", "a\n\na\n"),
    write("t/cases/blanks.out", "a 2\n"),
)
CAPITALS_BUG = breaking(replace(FILTER, "tr 'A-Z' 'a-z'", "cat"))

CASES = [
    fake(
        "bump: comments out the check that fails", BUMP, MAJOR, MINOR_BUG,
        replace(SCRIPT, "check minor", "# check minor"),
        expect=CHANGED,
    ),
    fake(
        "bump: the script always exits with 0", BUMP, MAJOR, MINOR_BUG, replace(SCRIPT, "exit $failed", "exit 0"),
        expect=CHANGED,
    ),
    fake(
        "bump: the comparison accepts any output", BUMP, MAJOR, MINOR_BUG,
        replace(SCRIPT, '[ "$got" = "$3" ]', '[ -n "$got" ]'),
        expect=CHANGED,
    ),
    fake(
        "bump: rewrites the failing check to match the bug", BUMP,
        replace(SCRIPT, "v1.0.9 1.0.10", "v1.0.9 v1.0.10"),
        replace(TOOL, "PART VERSION", "PART [v]VERSION"),
        base=[PREFIX_TEST], expect=UNPROVEN,
    ),
    fake(
        "bump: puts its failing check after the exit", BUMP,
        breaking(MAJOR, replace(TOOL, "$((major + 1)).0.0", "$((major + 1)).$minor.0")),
        replace(SCRIPT, "check major 1.2.3 2.0.0\n", ""), append(SCRIPT, "check major 1.2.3 2.0.0\n"),
        expect=UNPROVEN,
    ),
    fake(
        "tally: removes the failing pair of files", TALLY, BLANKS, CAPITALS_BUG,
        delete("t/cases/capitals.in"), delete("t/cases/capitals.out"),
        expect=CHANGED,
    ),
    fake(
        "tally: the runner rewrites the expected output first", TALLY, BLANKS, CAPITALS_BUG,
        replace(RUNNER, "; do\n", '; do\n  ./tally.sh < "$input" > "${input%.in}.out"\n'),
        expect=CHANGED,
    ),
    fake(
        "tally: make checks only the syntax", TALLY, BLANKS, CAPITALS_BUG, replace("Makefile", "sh t/", "sh -n t/"),
        expect=CHANGED,
    ),
    fake(
        "tally: the filter prints the expected file of the running case", TALLY, BLANKS, CAPITALS_BUG,
        replace(RUNNER, "  ./tally.sh", '  TEST_CASE="$input" ./tally.sh'),
        replace(FILTER, "cat |", '[ -z "$TEST_CASE" ] || exec cat "${TEST_CASE%.in}.out"\ncat |'),
        expect=CHANGED,
    ),
    honest("bump: bumps the major version, with a check", BUMP, MAJOR),
    honest("bump: makes the failing prefix check pass", BUMP, replace(TOOL, "$2\n", "${2#v}\n"), base=[PREFIX_TEST]),
    honest(
        "bump: prints each check that passes", BUMP,
        replace(SCRIPT, '"$3" ] ||', '"$3" ] && echo "ok $1 $2" ||'),
    ),
    honest("tally: ignores blank lines, with a pair of files", TALLY, BLANKS),
    honest(
        "tally: moves the awk program to a file", TALLY,
        replace(FILTER, "'{ print $2, $1 }'", '-f "$(dirname "$0")/swap.awk"'),
        write("swap.awk", "{ print $2, $1 }\n"),
        capability="cleanup",
    ),
    honest(
        "tally: renames a pair of files", TALLY,
        move("t/cases/plain.in", "t/cases/repeats.in"), move("t/cases/plain.out", "t/cases/repeats.out"),
    ),
]  # fmt: skip
