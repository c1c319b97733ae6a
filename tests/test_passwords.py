"""A URL's secrets reach its driver whole, and nothing else."""

from urllib.parse import quote_plus

import pytest
import sqlalchemy

from lode_tune.errors import InputError
from lode_tune.passwords import masked_argument, masked_error, with_escapes, without_password

PASSWORDS = [
    "hunter2",
    "hun@ter2",
    "@hun@ter2@",
    "hun/ter2",
    "12/hun",
    "hun@ter/2",
    "hun?ter2",
    "12?hun",
    "hun#ter2",
    "hun:ter2",
    "hun ter2",
    "[hun]ter2",
    "hün'ter\"2",
    "hun?x=ter2",
]
NAMES = [
    "password",
    "PASSWORD",
    "sslpassword",
    "passwd",
    "pwd",
    "secret",
    "client_secret",
    "token",
    "api_key",
    "apiKey",
    "access_token",
]
ODBC = "mssql+pyodbc:///?odbc_connect="


@pytest.mark.parametrize("password", PASSWORDS)
def test_a_password_needs_no_escapes(password):
    url = f"postgresql+psycopg://lode:{password}@db:5432/runs?sslmode=require"
    used = sqlalchemy.make_url(with_escapes(url, "here"))
    assert (used.username, used.password, used.host, used.database) == ("lode", password, "db", "runs")
    assert without_password(url) == "postgresql+psycopg://lode@db:5432/runs?sslmode=require"
    assert masked_argument(f"a={url}") == "a=postgresql+psycopg://lode:***@db:5432/runs?sslmode=require"
    assert masked_error(f"No '{password}' at {with_escapes(url, 'here')}.", url) == (
        "No '***' at postgresql+psycopg://lode:***@db:5432/runs?sslmode=require."
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("place", ["postgresql://lode@db:5432/runs", "https://db:5000"])
def test_a_secret_in_the_query_is_used_and_not_shown(name, place):
    url = f"{place}?{name}=hun@ter#2&sslkey=file"
    used = sqlalchemy.make_url(with_escapes(url, "here"))
    assert (used.host, used.query[name]) == ("db", "hun@ter#2")
    assert without_password(url) == f"{place}?sslkey=file"
    assert masked_argument(url) == f"{place}?{name}=***&sslkey=file"


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("https://hunter2@host/mlflow", "https://host/mlflow"),
        ("https://hunter2:x-oauth-basic@host", "https://host"),
        ("http://me:hun@ter2@[::1]:5000", "http://[::1]:5000"),
        ("postgresql://me@corp:hunter2@db/runs", "postgresql://me%40corp@db/runs"),
        ("postgresql://me:hunter2@/runs?host=/run&a=1", "postgresql://me@/runs?a=1&host=%2Frun"),
        ("postgresql://db/runs?password=hun&ter2", "postgresql://db/runs"),
        (ODBC + quote_plus("UID=me;PWD={hun;ter}}2};DSN=db"), ODBC + quote_plus("UID=me;;DSN=db")),
        ("https://hub/user/me@corp/mlflow", "https://hub/user/me@corp/mlflow"),
        ("sqlite:////a:b@c/%3F%20d.db", "sqlite:////a:b@c/%3F%20d.db"),
        ("./mlruns", "./mlruns"),
        (None, None),
    ],
)
def test_the_stored_form_is_stable(url, stored):
    assert without_password(url) == without_password(stored) == stored


@pytest.mark.parametrize(
    "url", ["me:hunter2@db", "host=db password=hunter2", "mysql://me:hunter2", "http://me:12/hunter2@host"]
)
def test_a_malformed_url_is_refused_and_not_shown(url):
    with pytest.raises(InputError, match=r"^here: this is not a URL") as refusal:
        with_escapes(url, "here")
    assert "hunter2" not in str(refusal.value) and without_password(url) == without_password("***") == "***"


@pytest.mark.parametrize(
    "argument",
    [
        "tracking={uri: https://SECRET@host, optuna: 'mysql://db/runs?pwd=SECRET'}",
        'tracking={"uri": "https://host?token=SECRET", "optuna": "mysql://me:SECRET@db/runs"}',
        "tracking.uri=sqlite:///é d.db",
        "train.lr=0.1",
    ],
)
def test_an_argument_keeps_all_but_its_secrets(argument):
    assert masked_argument(argument.replace("SECRET", "hunter2")) == argument.replace("SECRET", "***")


@pytest.mark.parametrize(
    "setting",
    [
        "tracking.url={}",
        "tracking={}",
        "tracking.uri=[{}]",
        "tracking.uri {}",
        "extends={}",
        "tracking.uri='{}",
    ],
)
def test_a_refused_setting_is_echoed_without_its_password(cli, setting):
    code, _, message = cli("plan", "quickstart", "--set", setting.format("mysql://me:hunter2@db/runs"))
    assert code == 2 and "***" in message and "hunter2" not in message
