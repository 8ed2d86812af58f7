"""What a file's path alone says about it: that it is a credential, a cache or build output."""

import re

_CREDENTIAL = re.compile(
    r"""(^|/)(
        \.env([._-][^/]+)? | [^/]+\.env
        | [^/]*id_(rsa|dsa|ecdsa|ed25519)(_sk)?([_-][^/.]+|\.(bak|old|pem))?
        | [^/]+\.(p12|pfx|ppk|jks|kdbx|tfstate|tfstate\.backup)
        | ([^/]*[._-])?(private|privkey|key)\.pem | ([^/]*[._-])?(private|server|client|tls|ssl|master|secret)\.key
        | [._]netrc | \.pgpass | \.pypirc | \.git-credentials | \.htpasswd | \.vault-token | \.s3cfg
        | \.?credentials\.json | client_secret[^/]*\.json | service[_-]account([_-]key)?\.json
        | \.aws/credentials | \.docker/config\.json | \.kube/config | \.gnupg/.+
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_TEMPLATE = re.compile(
    r"(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema)([._-]|$)|\.(py|[cm]?[jt]s|md|j2)$",
    re.IGNORECASE,
)


def is_credential_name(path: str) -> bool:
    """Return whether files of this name usually hold a credential. A template such as ``.env.example`` does not."""
    return bool(_CREDENTIAL.search(path)) and not _TEMPLATE.search(path.rpartition("/")[2])
