"""A filter on devices, as SQL."""

from collections.abc import Mapping
from typing import Any

from bulkjobs.adapters.postgres.value_index import LISTED, key_of_tag
from bulkjobs.domain.inventory.devices import SEARCHED, DeviceFilter, Dispute
from bulkjobs.domain.inventory.fields import FIELDS, JOB_FIELDS
from bulkjobs.domain.text import ODD_LETTERS, folded


def conditions(wanted: DeviceFilter) -> tuple[str, dict[str, Any]]:
    """Each begins with AND."""
    found = [f"{folded_text(name)} = %({name})s" for name in wanted.values]
    texts = {name.value: text for name, text in wanted.values.items()}
    parameters: dict[str, Any] = needles(texts | {"text": wanted.text or ""})
    if wanted.campuses and len(wanted.campuses) == 1:
        found.append("campus = %(only_campus)s")  # in this form, the campus's own index serves
        [parameters["only_campus"]] = wanted.campuses
    if wanted.text:
        searched = f"concat_ws(chr(31), serial, {', '.join(SEARCHED)})"
        found.append(f"strpos({folded_text(searched)}, %(text)s) > 0")
    if wanted.text and wanted.at_start is not None:
        found.append(f"({_STARTS}) IS {'' if wanted.at_start else 'NOT'} TRUE")
        parameters |= {"serial": wanted.text.upper(), "tag": key_of_tag(wanted.text)}
    if wanted.retired is not None:
        found.append(f"retired_at IS {'NOT' if wanted.retired else ''} NULL")
    if wanted.dispute:
        found.append(_disputed(wanted.dispute))
        parameters["source"] = wanted.dispute.source
    return "".join(f" AND {condition}" for condition in found), parameters


def folded_text(text: str) -> str:
    """Whatever its locale, the server can fold ASCII. The other letters come from `needles`."""
    lowered = f'lower({text} COLLATE "C")'
    return f"""CASE WHEN %(upper)s = '' OR octet_length({text}) = length({text}) THEN {lowered}
               ELSE translate({lowered}, %(upper)s, %(lower)s) END"""


# Just as the indexes find them, so that no device falls between the two answers.
_STARTS = " OR ".join(
    (
        "serial ^@ %(serial)s OR name_key ^@ %(text)s OR asset_tag_key ^@ %(tag)s",
        *(f"{folded_text(name)} ^@ %(text)s" for name in SEARCHED if name in LISTED),
    )
)


def needles(texts: Mapping[str, str]) -> dict[str, str]:
    """The texts folded, and each letter beyond ASCII that folds into one of theirs."""
    found = {str(name): folded(text) for name, text in texts.items()}
    letters = set("".join(found.values()))
    others = {c.upper() for c in letters if len(c.upper()) == 1} | ODD_LETTERS.keys()
    upper = "".join(sorted(c for c in others if not c.isascii() and folded(c) in letters))
    return found | {"upper": upper, "lower": "".join(map(folded, upper))}


def _disputed(dispute: Dispute) -> str:
    names = [name for name in FIELDS if dispute.field in (None, name)]
    differs = " OR ".join(_differs(name, "said.source", f"words ->> '{name}'") for name in names)
    of_source = "AND said.source = %(source)s" if dispute.source else ""
    by_a_source = f"""EXISTS (
        SELECT FROM bulkjobs.source_records AS said
        WHERE said.serial = devices.serial AND said.tenant_id = %(tenant)s
        {of_source} AND ({differs}) OFFSET 0)"""
    by_a_sheet = [
        f"{name}_manual AND {name}_source IS NULL AND " + _differs(name, "''", f"{name}_synced")
        for name in names
        if name in JOB_FIELDS and not dispute.source
    ]
    return f"({' OR '.join([*by_a_sheet, by_a_source])})"


def _differs(name: str, source: str, theirs: str) -> str:
    """Unless its key, as `Disagreement` makes it, is among those that a person has kept."""
    key = f"concat_ws(chr(31), '{name}', {source}, coalesce({name}, ''), {theirs})"
    is_kept = f"coalesce({key} = ANY (string_to_array(kept, chr(30))), false)"
    return f"{theirs} <> coalesce({name}, '') AND NOT {is_kept}"


# A decision about a campus names it, and so lapses when the campus is renamed.
MAY_BE_DISPUTED = f"""(
    {_disputed(Dispute())} OR strpos(kept, 'campus' || chr(31)) > 0) IS TRUE"""
