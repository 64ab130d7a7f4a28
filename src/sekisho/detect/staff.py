"""Who belongs to which group and who approves whose mail, from the settings and the staff file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from sekisho.errors import SekishoError
from sekisho.mail.organizations import Organizations
from sekisho.settings.section import Address
from sekisho.store.site import Site
from sekisho.text.tables import open_table
from sekisho.text.words import normalize

_COLUMNS = {
    "address": ("address", "email", "mail", "email address", "メールアドレス", "アドレス", "メール"),
    "group": ("group", "groups", "department", "グループ", "部署", "所属"),
    "approver": ("approver", "approvers", "承認者"),
    "deputy": ("deputy", "deputies", "代理承認者", "代理"),
}
_ADDRESSES = TypeAdapter(list[Address])
_LIST = re.compile(r"[;,、；，\r\n]")


def untagged(address: str) -> str:
    """sato+news@example.co.jp is the same person as sato@example.co.jp (RFC 5233)."""
    local, at, domain = address.rpartition("@")
    return local.partition("+")[0] + at + domain


def patterns_of(address: str) -> list[str]:
    """What a canonical address answers to, most specific first: itself, its domain, each parent domain."""
    labels = address.rpartition("@")[2].split(".")
    return [address, untagged(address), *(".".join(labels[i:]) for i in range(len(labels) - 1))]


def fold_group(name: str) -> str:
    return " ".join(normalize(name).split())


def staff_path(site: Site) -> Path | None:
    name = site.settings.policy.staff_file
    return site.home / Path(name).expanduser() if name else None


@dataclass(slots=True)
class _Entry:
    groups: list[str] = field(default_factory=list)
    approvers: list[str] = field(default_factory=list)
    deputies: list[str] = field(default_factory=list)


class Staff:
    def __init__(self, site: Site, organizations: Organizations) -> None:
        self._organizations = organizations
        self._members: defaultdict[str, _Entry] = defaultdict(_Entry)
        self._groups: defaultdict[str, _Entry] = defaultdict(_Entry)
        for name, group in site.settings.policy.groups.items():
            entry = self._groups[fold_group(name)]
            entry.approvers += self.colleagues(group.approvers, f"policy.groups.{name}.approvers")
            entry.deputies += self.colleagues(group.deputies, f"policy.groups.{name}.deputies")
            for member in group.members:
                self._members[member].groups.append(fold_group(name))
        if path := staff_path(site):
            self._read(path)

    def has_group(self, name: str) -> bool:
        return fold_group(name) in self._groups

    def groups_of(self, sender: str) -> list[str]:
        return [group for entry in self._entries(sender) for group in entry.groups]

    def approvers_of(self, sender: str) -> tuple[list[str], list[str]]:
        """Approvers and deputies: the sender's own, or else those of the sender's groups."""
        own = self._entries(sender)
        shared = [self._groups[group] for group in self.groups_of(sender)]
        return (
            [a for e in own for a in e.approvers] or [a for e in shared for a in e.approvers],
            [d for e in own for d in e.deputies] or [d for e in shared for d in e.deputies],
        )

    def colleagues(self, addresses: Iterable[str], where: str) -> list[str]:
        """Requests go only to our own domains, so an approver elsewhere would never be asked."""
        found = list(addresses)
        for address in found:
            if not self._organizations.is_internal(address):
                raise SekishoError(f"{where}: {address} is not in one of our `domains`; correct or remove it")
        return found

    def _entries(self, sender: str) -> list[_Entry]:
        return [self._members[p] for p in dict.fromkeys(patterns_of(sender)) if p in self._members]

    def _read(self, path: Path) -> None:
        table = open_table(path, [name for names in _COLUMNS.values() for name in names])
        columns = {role: column for role, names in _COLUMNS.items() if (column := table.find(*names))}
        if "address" not in columns or len(columns) == 1:
            raise SekishoError(
                f"{path} needs a header with `address` and any of `group`, `approver` and `deputy`; "
                f"found: {', '.join(table.columns)}"
            )
        for row in table.rows():
            where = f"{path}, line {row.line}"
            cells = {role: _items(row.cells.get(columns.get(role, ""), "")) for role in _COLUMNS}
            groups = [fold_group(name) for name in cells["group"]]
            shared = [self._groups[name] for name in groups]
            own = [self._members[address] for address in self._addresses(cells["address"], where)]
            approvers, deputies = (self._addresses(cells[role], where) for role in ("approver", "deputy"))
            if not own and not shared and (approvers or deputies):
                raise SekishoError(f"{where}: an approver needs an address or a group to approve for")
            for entry in own:
                entry.groups += groups
            for entry in own or shared:
                entry.approvers += approvers
                entry.deputies += deputies

    def _addresses(self, items: list[str], where: str) -> list[str]:
        try:
            # Outlook copies an address as "Name <address>".
            addresses = _ADDRESSES.validate_python([re.sub(r"^[^@]*<(.*)>$", r"\1", item) for item in items])
        except ValidationError as error:
            raise SekishoError(f"{where}: {error.errors()[0]['ctx']['error']}") from None
        return self.colleagues(addresses, where)


def _items(cell: str) -> list[str]:
    return [item.strip() for item in _LIST.split(cell) if item.strip()]
