"""Operations on the whole log: verify, export, import, and following a moved repository."""
