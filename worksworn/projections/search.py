"""What a search of the board asks for."""

import re

MOST_TERMS = 100


def search_terms(search: str) -> list[str]:
    """Return the case-folded texts that a match must all contain: each word, and each phrase in double quotes."""
    folded = search.casefold()
    # The board searches while the user types, so a phrase may still lack its closing quote.
    terms = dict.fromkeys(phrase or word for phrase, word in re.findall(r'"([^"]+)"?|(\S+)', folded))
    # A longer search is a pasted passage, and a store's query has only so much room.
    return list(terms) if len(terms) <= MOST_TERMS else [folded.strip()]
