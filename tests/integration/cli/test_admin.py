import pytest

import bulkjobs

pytestmark = pytest.mark.usefixtures("tenant")


def test_among_several_tenants_one_must_be_named(cli, monkeypatch):
    assert "--tenant maple" in cli("init maple --user kim").out
    assert "lincoln, maple" in cli("users list", status=1).err
    assert "kim" in cli("--tenant maple users list").out
    assert "kim" in cli("--tenant=maple --json users list").out
    monkeypatch.setenv("BULKJOBS_TENANT", "lincoln")
    assert [user["name"] for user in cli.items("users list")] == ["sam"]
    cli("tenants delete maple --confirm maple")
    assert "maple" not in cli("tenants list").out


def test_a_limit_is_set_and_reset(cli):
    tenant = cli.json("tenants set lincoln --no-assets --limit max_targets=9")
    assert (tenant["assets"], tenant["limits"]["max_targets"]) == (False, 9)
    tenant = cli.json("tenants set lincoln --limit max_targets=")
    assert (tenant["assets"], tenant["limits"]["max_targets"]) == (False, 500)


def test_setting_a_user_changes_only_what_is_given(cli, monkeypatch):
    cli("campuses add North South")
    cli("users add tech --email T@example.org --grant device.manage --campus North")
    assert cli.json("users set tech --grant audit.read")["campuses"] == ["North"]
    assert cli.json("users set tech --campus South") == {
        "name": "tech",
        "email": "t@example.org",
        "active": True,
        "permissions": ["audit.read", "device.manage"],
        "campuses": ["South"],
        "wants_mail": True,
    }
    cli("users set tech --inactive")
    assert "user.set" in cli("audit list --limit 1").out
    monkeypatch.setenv("BULKJOBS_USER", "tech")
    assert cli.json("jobs list", status=1)["code"] == "forbidden"


def test_tokens_and_links(cli):
    issued = cli.json("tokens create sam --expires 90d")
    assert issued["expires_at"] > issued["created_at"]
    assert issued["token"] not in cli("tokens list").out
    cli("tokens revoke", issued["id"])
    assert cli.items("tokens list") == []

    base, secret = cli("users link sam --public-url https://jobs.example.org/").out.split("?token=")
    assert base == "https://jobs.example.org/sign-in/link"
    with bulkjobs.connect() as app:
        assert app.redeem_link(secret.strip()).user == "sam"
        assert app.authenticate(cli("tokens create sam").out.strip()).user == "sam"


def test_a_new_installation_is_healthy(cli):
    cli("db upgrade")
    assert {"schema", "row-level security"} < {check["name"] for check in cli.items("doctor")}
