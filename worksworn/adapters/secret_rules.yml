# Rules for what the scanner's own leave out, because it reports only what it could try out at a provider.
# The format is Kingfisher's. A rule's first group is the secret.
rules:
  - id: worksworn.aws-access-key-id
    name: An AWS access key's id, without its secret nearby
    pattern: '\b((?:AKIA|ASIA)[A-Z0-9]{16})\b'
    confidence: medium
    min_entropy: 2.5
    pattern_requirements:
      ignore_if_contains: [example, xxxx]

  - id: worksworn.private-key
    name: The start of a private key that may be cut short
    pattern: '(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\r?\n(?:[A-Za-z0-9+/=]+\r?\n)+)'
    confidence: medium
    min_entropy: 0

  - id: worksworn.assigned-secret.1
    name: A quoted value that is assigned to a name such as "password"
    pattern: |-
      (?xi)
      (?:password|passwd|secret|token|(?:api|access|secret|private|signing)[_-]?key)
      ["']?\]?[\x20\t]{0,8}(?::=|=>|=|:)[\x20\t]{0,8}b?
      ["']([^\s"'`<>(){}\\[:^ascii:]]{10,200})["']
    confidence: medium
    min_entropy: 3.0
    pattern_requirements: &not_a_placeholder
      min_digits: 1
      ignore_if_contains:
        [example, sample, dummy, fake, test, mock, your, change, placeholder, redacted, xxxx, "...", "://", "12345",
         abcde, abc123, "00000"]

  - id: worksworn.assigned-secret.2
    name: The same without quotes, as in a .env, YAML or INI file
    pattern: |-
      (?xi)
      (?:password|passwd|secret|token|(?:api|access|secret|private|signing)[_-]?key)
      [\x20\t]{0,8}[=:][\x20\t]{0,8}
      ([a-z0-9][\w+/=!@\#%^&*~-]{9,200})(?:[\x20\t]{0,8}\r?\n|[\x20\t]\#|$)
    confidence: medium
    min_entropy: 3.0
    pattern_requirements: *not_a_placeholder
