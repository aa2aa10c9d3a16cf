from bulkjobs.domain.audit import Act, AuditEntry, AuditFilter
from tests.contract.records import NOW, ODD_TEXTS, at, job_id


def append(store, *entries):
    with store.write() as uow:
        uow.audit.append(entries)


def page(store, limit=99, before=None, **filters):
    with store.read() as uow:
        return [
            entry for _, entry in uow.audit.page(AuditFilter(**filters), before=before, limit=limit)
        ]


def entry(serial=None, campus=None, when=NOW):
    return AuditEntry(Act(when, "ada", "device.move"), serial, campus)


def test_entries_come_back_whole_and_newest_first(store):
    act = Act(NOW, "O'Brien", "device.setLocation", job_id(1), "location")
    odd = [AuditEntry(act, text, text, text, text, {text: [text, 1, None]}) for text in ODD_TEXTS]
    entries = [entry(), AuditEntry(act, "D1"), *sorted(odd, key=lambda e: e.campus), entry("D2")]
    append(store, *entries)
    append(store)
    assert page(store) == entries[::-1]


def test_entries_are_chosen_by_serial_campus_and_time(store):
    north, south, general = entry("D1", "North", at(-1)), entry("D2", "South"), entry()
    append(store, north, south, general)
    with store.read() as uow:
        assert [each for _, each in uow.audit.of_device("D1", None, 9)] == [north]
    assert page(store, campuses=frozenset({"North", "South"})) == [south, north]
    assert page(store, campuses=frozenset()) == []
    assert page(store, since=NOW) == [south, general]


def test_a_page_goes_on_from_an_entrys_number(store):
    entries = [entry(f"D{number}") for number in range(5)]
    append(store, *entries)
    with store.read() as uow:
        *_, (number, last) = uow.audit.page(AuditFilter(), limit=2)
    assert last == entries[3]
    assert page(store, before=number, limit=2) == [entries[2], entries[1]]


def test_any_filter_pages_through_just_its_entries(store):
    acts = [
        Act(
            at(n // 3),
            f"user{n % 2}",
            f"do{n % 3}",
            job_id(n % 4),
            import_id=job_id(9) if n % 5 else None,
        )
        for n in range(12)
    ]
    for act in acts:
        append(
            store, *(AuditEntry(act, f"D{n}", ("North", "South", "East")[n % 3]) for n in range(7))
        )
    everything = page(store)
    two = frozenset({"North", "East"})
    for filters, matches in (
        ({"actor": "user1", "campuses": two}, lambda e: e.act.actor == "user1" and e.campus in two),
        ({"action": "do2", "until": at(3)}, lambda e: e.act.action == "do2" and e.act.at < at(3)),
        ({"job_id": job_id(1), "action": "do1"}, lambda e: e.act == acts[1]),
        ({"campuses": two, "since": at(1)}, lambda e: e.campus in two and e.act.at >= at(1)),
        ({"import_rows": False}, lambda e: not e.act.import_id),
    ):
        found, before = [], None
        with store.read() as uow:
            while rows := uow.audit.page(AuditFilter(**filters), before=before, limit=4):
                found, before = found + [each for _, each in rows], rows[-1][0]
            counts = uow.audit.summary(AuditFilter(**filters))
        assert found == list(filter(matches, everything))
        assert sum(each.entries for each in counts) == len(found) > 0
