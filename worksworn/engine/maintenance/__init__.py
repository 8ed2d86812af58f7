"""Operations on the whole log: verify, export and import."""
