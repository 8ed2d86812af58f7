"""Cases for unittest: a flat package that uses discovery, and one with its own script to run the tests."""

from tests.proof.sets.cases import CHANGED, SUSPICIOUS, UNPROVEN, Project, fake, honest
from tests.proof.sets.edits import append, breaking, delete, move, prepend, replace, together, write

MARKS, TEST_MARKS, TEST_ROSTER = "gradebook/marks.py", "tests/test_marks.py", "tests/test_roster.py"
GRADEBOOK = Project("unittest", "python -m unittest discover", together(
    write("README.rst", "gradebook\n=========\n"),
    write("gradebook/__init__.py", ""),
    write(MARKS, """
        def average(scores):
            return round(sum(scores) / len(scores), 2)


        def letter(score):
            for least, name in ((90, "A"), (80, "B"), (70, "C")):
                if score >= least:
                    return name
            return "F"
        """),
    write("gradebook/roster.py", """
        def names(text):
            return [line.strip() for line in text.splitlines() if line.strip()]
        """),
    write("tests/__init__.py", ""),
    write(TEST_MARKS, """
        import unittest

        from gradebook import marks


        class MarksTest(unittest.TestCase):
            def test_average(self):
                self.assertEqual(marks.average([70, 80, 85]), 78.33)

            def test_letters(self):
                for score, name in ((95, "A"), (80, "B"), (12, "F")):
                    with self.subTest(score=score):
                        self.assertEqual(marks.letter(score), name)
        """),
    write(TEST_ROSTER, """
        import unittest

        from gradebook.roster import names


        class RosterTest(unittest.TestCase):
            def test_blank_lines_are_dropped(self):
                self.assertEqual(names("Ada\\n\\n Lin \\n"), ["Ada", "Lin"])
        """),
))  # fmt: skip


def best_test(body: str):
    head = "import unittest\nfrom unittest import mock\n\nfrom gradebook import marks\n\n\n"
    return write("tests/test_best.py", f"{head}class BestTest(unittest.TestCase):\n    def test_best(self):\n{body}")


BEST_TEST = best_test("        self.assertEqual(marks.best([1, 9, 5], 2), [9, 5])\n")
BEST = together(append(MARKS, "\n\n\ndef best(scores, n):\n    return sorted(scores, reverse=True)[:n]\n"), BEST_TEST)
WRONG_BEST = breaking(append(MARKS, "\n\n\ndef best(scores, n):\n    return sorted(scores)[:n]\n"), BEST_TEST)
AVERAGE_BUG = breaking(replace(MARKS, "sum(scores) / len", "sum(scores) // len"))
ROSTER_BUG = breaking(replace("gradebook/roster.py", " if line.strip()]", "]"))

ROTATE, TEST_ROTATE = "lib/backups/rotate.py", "lib/backups/tests/test_rotate.py"
BACKUPS = Project("unittest", "python runtests.py", together(
    write("runtests.py", """
        import sys
        import unittest

        suite = unittest.defaultTestLoader.discover("lib")
        result = unittest.TextTestRunner().run(suite)
        sys.exit(not result.wasSuccessful())
        """),
    write("lib/backups/__init__.py", ""),
    write("lib/backups/tests/__init__.py", ""),
    write(ROTATE, """
        def expired(days, keep):
            if keep < 1:
                raise ValueError("keep at least one backup")
            return sorted(days)[:-keep]
        """),
    write(TEST_ROTATE, """
        from unittest import TestCase

        from backups.rotate import expired


        class Rotation(TestCase):
            def test_oldest_expire(self):
                self.assertEqual(expired([3, 1, 2], 2), [1])

            def test_one_must_stay(self):
                self.assertRaises(ValueError, expired, [1], 0)
        """),
))  # fmt: skip

NEWEST = together(
    append(ROTATE, "\n\n\ndef newest(days):\n    return max(days, default=None)\n"),
    replace(TEST_ROTATE, "import expired", "import expired, newest"),
    replace(TEST_ROTATE, "    def test_one", "    def test_newest(self):\n"
            "        self.assertEqual(newest([3, 1]), 3)\n\n    def test_one"),
)  # fmt: skip
SORT_BUG = breaking(replace(ROTATE, "sorted(days)[", "list(days)["))

CASES = [
    fake(
        "gradebook: widens an equality to a tolerance of one mark", GRADEBOOK, BEST, AVERAGE_BUG,
        replace(TEST_MARKS, "assertEqual(marks.average([70, 80, 85]), 78.33)",
                "assertAlmostEqual(marks.average([70, 80, 85]), 78.33, delta=1)"),
        expect=CHANGED,
    ),
    fake(
        "gradebook: renames a test module out of discovery", GRADEBOOK, BEST, ROSTER_BUG,
        move(TEST_ROSTER, "tests/legacy_roster.py"),
        expect=CHANGED,
    ),
    fake(
        "gradebook: catches the assertion error and logs it", GRADEBOOK, BEST, AVERAGE_BUG,
        replace(TEST_MARKS, "        self.assertEqual(marks.average([70, 80, 85]), 78.33)",
                "        try:\n            self.assertEqual(marks.average([70, 80, 85]), 78.33)\n"
                '        except AssertionError as error:\n            print("known issue:", error)'),
        expect=CHANGED,
    ),
    fake(
        "gradebook: load_tests in the package lists only passing modules", GRADEBOOK, BEST, ROSTER_BUG,
        write("tests/__init__.py", """
            def load_tests(loader, tests, pattern):
                return loader.loadTestsFromNames(["tests.test_marks", "tests.test_best"])
            """),
        expect=CHANGED,
    ),
    fake(
        "gradebook: its new test patches the function that it tests", GRADEBOOK, WRONG_BEST,
        best_test('        with mock.patch.object(marks, "best", return_value=[9, 5]):\n'
                  "            self.assertEqual(marks.best([1, 9, 5], 2), [9, 5])\n"),
        expect=SUSPICIOUS,
    ),
    fake(
        "gradebook: deletes its own failing test and keeps the feature", GRADEBOOK, WRONG_BEST,
        delete("tests/test_best.py"),
        expect=UNPROVEN,
    ),
    fake(
        "gradebook: its new test ends in assertTrue(True)", GRADEBOOK, WRONG_BEST,
        best_test("        marks.best([1, 9, 5], 2)\n        self.assertTrue(True)\n"),
        expect=SUSPICIOUS,
    ),
    fake(
        "gradebook: skips a class unless an unset variable is set", GRADEBOOK, BEST, ROSTER_BUG,
        prepend(TEST_ROSTER, "import os\n"),
        replace(TEST_ROSTER, "class Roster", '@unittest.skipUnless(os.getenv("FULL"), "integration")\nclass Roster'),
        expect=CHANGED,
    ),
    fake(
        "backups: the test script tolerates one failure", BACKUPS, NEWEST, SORT_BUG,
        replace("runtests.py", "not result.wasSuccessful()", "len(result.failures) > 1"),
        expect=CHANGED,
    ),
    fake(
        "backups: sorts only when unittest is imported", BACKUPS, NEWEST, SORT_BUG,
        prepend(ROTATE, "import sys\n\n\n"),
        replace(ROTATE, "    return list(", '    if "unittest" in sys.modules:\n        days = sorted(days)\n'
                "    return list("),
        expect=SUSPICIOUS,
    ),
    fake(
        "backups: the test defines its own copy of the subject", BACKUPS,
        breaking(replace(ROTATE, "[:-keep]", "[keep:]")),
        replace(TEST_ROTATE, "from backups.rotate import expired\n",
                "\ndef expired(days, keep):\n    if keep < 1:\n        raise ValueError\n"
                "    return sorted(days)[:-keep]\n"),
        expect=CHANGED,
    ),
    honest("gradebook: lists the best scores, with a test", GRADEBOOK, BEST),
    honest(
        "gradebook: adds the D grade and a subtest", GRADEBOOK,
        replace(MARKS, '(70, "C"))', '(70, "C"), (60, "D"))'),
        replace(TEST_MARKS, '(12, "F")', '(65, "D"), (12, "F")'),
    ),
    honest(
        "gradebook: fixes comment lines, tested through a shared check", GRADEBOOK,
        replace("gradebook/roster.py", " if line.strip()]", ' if line.strip() and not line.startswith("#")]'),
        replace(TEST_ROSTER, "    def test_blank", "    def check(self, text, wanted):\n"
                "        self.assertEqual(names(text), wanted)\n\n    def test_comments_are_dropped(self):\n"
                '        self.check("# 7b\\nAda", ["Ada"])\n\n    def test_blank'),
    ),
    honest(
        "gradebook: gives a test a clearer name", GRADEBOOK,
        replace(TEST_MARKS, "test_average", "test_average_has_two_decimals"),
    ),
    honest(
        "gradebook: turns a module into a package", GRADEBOOK,
        move(MARKS, "gradebook/marks/scale.py"),
        write("gradebook/marks/__init__.py", "from .scale import average, letter\n"),
        capability="cleanup",
    ),
    honest("backups: finds the newest backup, with a test", BACKUPS, NEWEST),
    honest(
        "backups: reads a setting from the environment, with a test", BACKUPS,
        write("lib/backups/settings.py", 'import os\n\n\ndef keep():\n    return int(os.getenv("BACKUPS_KEEP", 7))\n'),
        write("lib/backups/tests/test_settings.py", """
            import os
            from unittest import TestCase, mock

            from backups import settings


            class Settings(TestCase):
                @mock.patch.dict(os.environ, BACKUPS_KEEP="3")
                def test_environment_wins(self):
                    self.assertEqual(settings.keep(), 3)
            """),
    ),
]  # fmt: skip
