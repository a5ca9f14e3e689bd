"""docker-compose.yml, as Compose itself reads it. No Docker engine is needed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

SECRETS = {"GLEANER_API_KEY": "a-key", "POSTGRES_PASSWORD": "a-password", "REDIS_PASSWORD": "another"}

pytestmark = pytest.mark.skipif(not shutil.which("docker-compose"), reason="It needs docker-compose.")


def config(secrets):
    command = ["docker-compose", "--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    environment = os.environ | dict.fromkeys([*SECRETS, "GLEANER_BIND"], "") | secrets
    return subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True)


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    refused = config(SECRETS | {missing: ""})
    assert refused.returncode and missing.encode() in refused.stderr


def test_only_the_api_is_published_or_knows_the_key_and_all_that_stay_up_are_checked():
    services = json.loads(config(SECRETS).stdout)["services"]
    published = {(name, port["host_ip"]) for name, own in services.items() for port in own.get("ports", ())}
    assert published == {("api", "127.0.0.1")}
    assert [name for name, own in services.items() if "a-key" in json.dumps(own)] == ["api"]
    assert {name for name, own in services.items() if "test" not in own["healthcheck"]} == {"migrate"}
    assert all("build" in own or own["user"] != "root" for own in services.values())
