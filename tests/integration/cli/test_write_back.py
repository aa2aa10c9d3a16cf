import re
import signal

import pytest

from tests.support.vendors.traffic import Call

SERIALS = [f"CB{number}" for number in range(7)]


@pytest.fixture
def cart(cli, google):
    records = [google.add(serial, location="Store") for serial in SERIALS]
    cli("connectors sync google")
    return records


def rooms(records):
    return [record.fields["location"] for record in records]


def pasted(said, command):
    [line] = re.findall(rf"bulkjobs ({command} \w+)", said)
    return line


def test_a_move_shows_its_write_back_and_the_retry_touches_only_what_failed(cli, cart):
    cart[2].extra["refuses_writes"] = cart[5].extra["refuses_writes"] = True
    said = cli("set-location Lab", *SERIALS, status=3).out
    assert "7 moved; 5 in google, 2 failed." in said
    assert re.findall(r"CB\d", said) == ["CB2", "CB5"]
    write_back, move = cli.items("jobs list")
    assert f"Job {write_back['id'][:8]} write-back" in cli("jobs show", move["id"]).out
    assert re.search(rf"Follows +job {move['id'][:8]}", cli("jobs show", write_back["id"]).out)
    cli("jobs wait", move["id"], status=3)

    cart[2].extra.clear(), cart[5].extra.clear()
    cli(pasted(said, "jobs retry"))
    assert [len(record.writes) for record in cart] == [1] * 7
    assert "7 moved; 7 in google." in cli("jobs wait", move["id"]).out


def test_an_undo_is_written_back_too_and_json_is_still_one_job(cli, cart):
    job = cli.json("set location Lab", *SERIALS[:3])
    assert (len(job["write_backs"]), rooms(cart[2:4])) == (1, ["Lab", "Store"])
    assert "3 updated; 3 in google." in cli("jobs undo --json", job["id"]).err
    assert set(rooms(cart)) == {"Store"}


def test_one_job_reaches_two_connectors(cli, cart, snipe):
    asset = snipe.add("CB0")
    cli("connectors sync assets")
    said = cli("set-location Lab CB0 CB1", status=3).out  # Snipe-IT has no such room
    assert "2 moved; 0 in assets, 1 failed; 2 in google." in said
    snipe.add_room("Lab")
    cli(pasted(said, "jobs retry"))
    assert asset.fields["location"] == "Lab"


def test_a_preview_says_where_the_values_would_be_written(cli, cart, snipe):
    snipe.add("CB0")
    cli("connectors sync assets")
    assert cli.json("set-location Lab CB0 CB1 --dry-run")["warnings"] == [
        "It would then be written to assets, for 1 device.",
        "It would then be written to google, for 2 devices.",
    ]
    assert cli.json("set notes Cracked CB0 --dry-run")["warnings"] == []


def test_without_the_key_it_is_left_to_a_worker(cli, google, cart, monkeypatch):
    monkeypatch.delenv("KEY_OF_GOOGLE")
    said = cli("set-location Lab CB0").out
    assert "KEY_OF_GOOGLE) is not set here" in said
    assert "1 moved; 0 in google, 1 on the way." in said
    move = cli.items("jobs list")[1]["id"]
    assert "Its write-back has not" in cli("jobs wait --timeout 0", move, status=1).err
    monkeypatch.setenv("KEY_OF_GOOGLE", google.key)
    cli("jobs wait", move)
    assert rooms(cart)[0] == "Lab"


def test_ctrl_c_during_the_write_back_leaves_it_queued(cli, google, cart, start, eventually):
    cli("tenants set lincoln --limit sweep_targets=1")
    google.delay = 0.3
    moving = start(f"set-location Lab {' '.join(SERIALS)}")
    eventually(lambda: google.requests[Call.WRITE])
    moving.send_signal(signal.SIGINT)
    said = moving.communicate()[1]
    assert (moving.returncode, "Its write-back stays queued" in said) == (130, True)
    google.delay = 0
    assert "7 in google." in cli(pasted(said, "jobs wait")).out


def test_ctrl_c_names_the_jobs_of_the_other_connectors(cli, cart, snipe, start, eventually):
    for serial in SERIALS:
        snipe.add(serial)
    snipe.add_room("Store")
    cli("connectors sync assets")
    cli("tenants set lincoln --limit sweep_targets=1")
    snipe.delay = 0.3
    writing = start(f"write-back {' '.join(SERIALS)}")
    eventually(lambda: snipe.requests[Call.WRITE])
    writing.send_signal(signal.SIGINT)
    [waiting] = (job for job in cli.items("jobs list") if job["via"] == "google")
    said = writing.communicate()[1]
    assert re.search(f"Queued for google: .*jobs wait {waiting['id'][:8]}", said)


def test_values_from_before_are_written_by_hand(cli, cart, file):
    cli("connectors set google --writes none")
    job = cli.json("set-location Lab", *SERIALS[:4])["id"]
    assert "connectors set NAME --writes" in cli("write-back CB0", status=1).err
    cli("connectors set google --writes location")

    said = cli("write-back --dry-run --file", file("CB0", "CB6")).out
    assert re.search(r"To google:\n.*\nCB0 +Store +Lab\nCB6 .*no change", said)
    assert len(cli.json("write-back --dry-run --job", job)["google"]["items"]) == 4
    assert set(rooms(cart)) == {"Store"}

    assert "NOPE" in cli("write-back CB0 NOPE --drop-unresolved --via google").err
    assert rooms(cart).count("Lab") == 1
    cart[3].extra["refuses_writes"] = True
    [written] = cli.json("write-back --job", job[:8], status=3)["items"]
    assert (written["counts"]["succeeded"], written["counts"]["failed"]) == (3, 1)
    assert "jobs wait" in cli("write-back CB3 --detach").out


@pytest.mark.parametrize("line", ["write-back", "write-back CB0 --job 3f2a"])
def test_it_takes_a_list_or_a_job(cli, tenant, line):
    assert "either" in cli(line, status=2).err
