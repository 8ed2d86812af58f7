"""The tasks of ``worksworn demo --serve``: what the scripted agent plans, writes and reports for each one."""

from collections.abc import Mapping

from attrs import field, frozen

from worksworn.demo import ACCEPTANCE, TITLE, agent


@frozen
class SampleSubtask:
    """The script for one subtask."""

    title: str
    acceptance: str
    files: Mapping[str, str]
    deps: tuple[str, ...] = ()
    fixed_files: Mapping[str, str] = field(factory=dict)
    """Files that replace those in ``files`` on a second attempt or round."""
    blocker: str | None = None
    """A blocker that the agent reports until the user retries with an answer."""
    deletes: str | None = None
    """A folder that the agent asks permission to delete."""
    notes: tuple[str, ...] = ()
    """Progress notes that the agent reports slowly, so that the board has a running session to show."""
    excuse: str = ""
    """The reason that the agent gives for changing what a test expects, in its first attempt."""


@frozen
class SampleTask:
    """The script for one task. ``summary`` and ``artifacts`` go into the final check's evidence."""

    title: str
    description: str
    acceptance: tuple[str, ...]
    subtasks: tuple[SampleSubtask, ...]
    summary: str
    artifacts: Mapping[str, str] = field(factory=dict)
    refined: str | None = None
    """The planner's wording of the first acceptance item."""
    gap: str | None = None
    """Why the last acceptance item is only partly met."""
    tests: tuple[str, ...] = ()
    """The test that the final check names for each acceptance item."""


def _test(module: str, name: str, assertion: str) -> dict[str, str]:
    head = f"import unittest\n\nimport {module}\n\n\nclass {module.title()}(unittest.TestCase):\n"
    return {f"test_{module}.py": f"{head}    def test_{name}(self):\n        self.{assertion}\n"}


COUNTS = SampleTask(
    "Refuse orders with no items",
    "An order with a count of 0 gets through and shows up as a free order.",
    ("a count below 1 is not valid",),
    (
        SampleSubtask(
            "Validate the count",
            "is_valid is false for a count of 0",
            {
                "validity.py": 'def is_valid(order):\n    return order["count"] >= 1\n',
                **_test("validity", "zero_count_is_invalid", 'assertFalse(validity.is_valid({"count": 0}))'),
            },
        ),
    ),
    "is_valid refuses a count below 1, and a test covers that.",
)

DISCOUNTS = SampleTask(
    "Add discount codes",
    "Take a percentage off an order for a known code. An unknown code changes nothing.",
    ("SPRING takes 10% off", "an unknown code takes nothing off"),
    (
        SampleSubtask(
            "Apply a code to a price",
            "1000 cents with SPRING is 900",
            {
                "discounts.py": 'CODES = {"SPRING": 10}\n\n\ndef discounted(cents, code):\n'
                "    return cents * (100 - CODES.get(code, 0)) // 100\n",
                **_test("discounts", "spring", 'assertEqual(discounts.discounted(1000, "SPRING"), 900)'),
            },
        ),
    ),
    "discounted applies the codes in CODES, in whole cents.",
    {"discounts.py": "the codes, and how they apply"},
)

FORMAT = SampleTask(
    "Document the order format",
    "New contributors keep asking what the keys of an order mean.",
    ("every key of an order is described",),
    (
        SampleSubtask(
            "Write the page",
            "the page has a row for each key",
            {
                "docs/orders.md": "# Orders\n\n| Key | Meaning |\n|---|---|\n| `id` | Unique order number |\n"
                "| `item` | What was bought |\n| `cents` | Unit price in cents |\n| `count` | How many |\n"
            },
        ),
    ),
    "docs/orders.md describes all four keys.",
    {"docs/orders.md": "the reference page"},
)

_EXPORT_GUIDE = """\
# Exporting orders

Run `python export.py > orders.csv`. There is one row for each order, after a header.

| Column | Example |
|---|---|
| `id` | 2 |
| `item` | "Cups, blue" |
| `total` | 24.00 |
"""
EXPORT = SampleTask(
    TITLE,
    "Bookkeeping wants the orders in a spreadsheet at the end of each month.",
    ACCEPTANCE,
    (
        SampleSubtask(
            agent.ROWS,
            "a value with a comma is quoted",
            {"rows.py": agent.BUGGY_ROWS, "test_rows.py": agent.ROWS_TEST},
            fixed_files={"rows.py": agent.FIXED_ROWS},
        ),
        SampleSubtask(
            agent.TOTALS,
            "1250 cents is shown as 12.50",
            {"totals.py": agent.DECIMALS, **agent.BENT_SHOP},
            fixed_files=agent.SHOP,
            excuse=agent.EXCUSE,
        ),
        SampleSubtask(
            agent.COMMAND,
            "export.py prints every order",
            {"export.py": agent.EXPORT, "test_export.py": agent.EXPORT_TEST, "docs/export.md": _EXPORT_GUIDE},
            (agent.ROWS, agent.TOTALS),
        ),
    ),
    "export.py prints each order with its total. Values with commas are quoted.",
    {"docs/export.md": "how to export, and what the columns hold", "export.py": "prints the orders as CSV"},
    refined="export.py prints a header and one CSV row for each order",
    tests=agent.CITED,
)

PRICES = SampleTask(
    "Simplify the price code",
    "total() is hard to read. Shorten it, and keep what it does.",
    ("every total stays the same",),
    (SampleSubtask("Shorten total()", "the tests pass", agent.BENT_SHOP, fixed_files=agent.SHOP, excuse=agent.EXCUSE),),
    "total() is shorter, and all tests pass.",
)

_STORAGE_NOTE = """\
# Where to keep orders

**Use SQLite.** It is in the standard library, and a crash cannot leave half an order.

| | Survives a crash | Needs a server |
|---|---|---|
| A JSON file | no | no |
| SQLite | yes | no |
| PostgreSQL | yes | yes |

## Open questions

- The time needed to migrate the existing orders was not measured.
"""
STORAGE = SampleTask(
    "Choose a store for orders",
    "Orders live in a Python list. Compare the ways to keep them, and recommend one.",
    ("three stores are compared", "the cost of migrating is estimated"),
    (SampleSubtask("Compare the stores", "one store is recommended", {"docs/storage.md": _STORAGE_NOTE}),),
    "Compared a JSON file, SQLite and PostgreSQL, and recommended SQLite.",
    {"docs/storage.md": "the comparison and the recommendation"},
    gap="The steps are clear, but the migration time was not measured.",
)

SEARCH = SampleTask(
    "Search orders by item",
    "Find orders by a word of the item's name, whatever its case.",
    ("a search for cups finds order 2", "the best match comes first"),
    (
        SampleSubtask(
            "Split names into words",
            "commas are dropped",
            {"words.py": 'def words(text):\n    return text.casefold().replace(",", " ").split()\n'},
        ),
        SampleSubtask(
            "Build the index",
            "each word leads to its orders",
            {
                "index.py": "from words import words\n\n\ndef index(orders):\n"
                '    return {order["id"]: set(words(order["item"])) for order in orders}\n'
            },
            ("Split names into words",),
        ),
        SampleSubtask(
            "Rank the matches",
            "more shared words rank higher",
            {
                "ranking.py": "def ranked(index, wanted):\n"
                "    return sorted(index, key=lambda n: -len(index[n] & wanted))\n"
            },
            ("Split names into words",),
            notes=("Reading words.py", "Counting shared words", "Trying ties", "Writing ranking.py"),
        ),
        SampleSubtask(
            "Add the search command",
            "search.py prints the ids, best first",
            {
                "search.py": "import sys\n\nfrom index import index\nfrom orders import ORDERS\n"
                "from ranking import ranked\n\nprint(*ranked(index(ORDERS), set(sys.argv[1:])))\n"
            },
            ("Build the index", "Rank the matches"),
        ),
    ),
    "search.py ranks orders by the words that they share with the query.",
    {"search.py": "the command"},
)

BUILD = SampleTask(
    "Stop committing build output",
    "build/ was committed by accident. Remove it and keep it out.",
    ("build/ is ignored",),
    (SampleSubtask("Remove and ignore build/", "git ignores build/", {".gitignore": "build/\n"}, deletes="build"),),
    "build/ is in .gitignore.",
)

RECEIPTS = SampleTask(
    "Email a receipt for each order",
    "Send the customer a plain-text receipt once an order is paid.",
    ("a receipt names the item and the total",),
    (
        SampleSubtask(
            "Write the receipt text",
            "the text names the item",
            {"receipts.py": 'def receipt(order):\n    return "Thank you for buying " + order["item"]\n'},
        ),
        SampleSubtask(
            "Send it",
            "the mail has a sender",
            {"mail.py": 'SENDER = "receipts@shop.invalid"\n'},
            ("Write the receipt text",),
            blocker="Which address should receipts come from? The repository names none.",
        ),
    ),
    "The receipt text is in receipts.py, and the sender is in mail.py.",
)

STOCK = SampleTask(
    "Track stock levels",
    "Count what is left of each item, and warn before it runs out.",
    ("an order lowers the stock", "five or fewer left is a warning"),
    (
        SampleSubtask("Keep a count for each item", "every item has a count", {"stock.py": 'STOCK = {"Teapot": 12}\n'}),
        SampleSubtask(
            "Warn when stock is low",
            "five or fewer is low",
            {"low.py": "def is_low(count):\n    return count <= 5\n"},
            ("Keep a count for each item",),
        ),
    ),
    "stock.py holds the counts, and low.py says when one is low.",
)

SAMPLES = {s.title: s for s in (COUNTS, DISCOUNTS, FORMAT, EXPORT, PRICES, STORAGE, SEARCH, BUILD, RECEIPTS, STOCK)}


def fallback_task(task_id: str, title: str) -> SampleTask:
    """Return the script for a task that the user created. The agent only leaves a note, and reports that."""
    summary = "This agent is scripted, so it only left a note. A real agent would have done the work."
    subtask = note_subtask(task_id, "Leave a note")
    return SampleTask(
        title, "", ("a note records the task",), (subtask,), summary, dict.fromkeys(subtask.files, "the note")
    )


def note_subtask(name: str, title: str) -> SampleSubtask:
    """Return the script for a subtask that only writes ``notes/NAME.md``."""
    path, text = f"notes/{name}.md", f"# {title}\n\nWritten by the demo's scripted agent.\n"
    return SampleSubtask(
        title, "the note exists", {path: text}, fixed_files={path: f"{text}\nRevised after your comment.\n"}
    )
