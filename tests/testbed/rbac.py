"""The ClusterRoles that the manual offers."""

import re

import yaml

from .api import Json
from .processes import ROOT

ROLES = {each["metadata"]["name"]: each for each in yaml.safe_load_all((ROOT / "docs/rbac.yaml").read_text())}


def documented_rules(check: str) -> list[Json]:
    """The rules of the roles that docs/rbac.md gives this check."""
    row = re.search(rf"^\| `{check}` \|(.*?)\|", (ROOT / "docs/rbac.md").read_text(), re.MULTILINE)
    assert row, f"docs/rbac.md has no row for {check}"
    return [each for name in re.findall("`(kube-converge.*?)`", row[1]) for each in ROLES[name]["rules"]]
