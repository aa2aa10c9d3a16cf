from bulkjobs.domain.audit import Act, AuditEntry
from tests.contract.records import NOW, ODD_TEXTS, at, job_id


def append(store, *entries):
    with store.write() as uow:
        uow.audit.append(entries)


def page(store, limit=99, **filters):
    with store.read() as uow:
        return [entry for _, entry in uow.audit.page(limit=limit, **filters)]


def entry(serial=None, campus=None, when=NOW):
    return AuditEntry(Act(when, "ada", "device.move"), serial, campus)


def test_entries_come_back_whole_and_newest_first(store):
    act = Act(NOW, "O'Brien", "device.setLocation", job_id(1), "location")
    odd = [AuditEntry(act, text, text, text, text, {text: [text, 1, None]}) for text in ODD_TEXTS]
    entries = [entry(), *odd, AuditEntry(act, "D1"), entry("D2")]
    append(store, *entries)
    append(store)
    assert page(store) == entries[::-1]


def test_entries_are_chosen_by_serial_campus_and_time(store):
    north, south, general = entry("D1", "North", at(-1)), entry("D2", "South"), entry()
    append(store, north, south, general)
    assert page(store, serial="D1") == [north]
    assert page(store, campuses=frozenset({"North", "South"})) == [south, north]
    assert page(store, campuses=frozenset()) == []
    assert page(store, since=NOW) == [general, south]


def test_a_page_goes_on_from_an_entrys_number(store):
    entries = [entry(f"D{number}") for number in range(5)]
    append(store, *entries)
    with store.read() as uow:
        *_, (number, last) = uow.audit.page(limit=2)
    assert last == entries[3]
    assert page(store, before=number, limit=2) == [entries[2], entries[1]]
