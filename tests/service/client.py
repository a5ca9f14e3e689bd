"""What the service's tests say to the API, whether it runs in the test's process or in its own."""

import csv
import io
import subprocess
import time
import zipfile

KEY = "key-for-tests"
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status):
    """The detail of a problem document."""
    assert response.headers["content-type"] == "application/problem+json"
    problem = ok(response, status)
    assert problem["status"] == status and problem["title"] and problem["type"]
    return problem["detail"]


def files_of(folder):
    return [(path.name, path.read_bytes()) for path in sorted(folder.iterdir())]


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, data in files:
            writer.writestr(name, data)
    return archive.getvalue()


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return "metadata.csv", text.getvalue().encode()


def upload(api, role, files, project="p"):
    form = [("files", file) for file in files]
    return ok(api.post(f"/v1/projects/{project}/batches", params={"role": role}, files=form), 202)["job"][
        "id"
    ]


def start_round(api, project="p", **parameters):
    body = {"recipe": "hmm", "parameters": parameters}
    return ok(api.post(f"/v1/projects/{project}/rounds", json=body), 202)["job"]["id"]


def job(api, job_id):
    return ok(api.get(f"/v1/jobs/{job_id}"))


def models(api, project="p"):
    return ok(api.get(f"/v1/projects/{project}/models"))["items"]


def lines(api, project="p", cursor="", **query):
    found = []
    while cursor is not None:
        page = ok(api.get(f"/v1/projects/{project}/transcripts", params={"cursor": cursor, **query}))
        found += page["items"]
        cursor = page["next_cursor"]
    return found


def eventually(check):
    """Poll for a true value. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + 600
    while not (value := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def items(api, path, **query):
    """Every page of a list."""
    found, cursor = [], ""
    while cursor is not None:
        page = ok(api.get(path, params={"cursor": cursor, **query}))
        found, cursor = found + page["items"], page["next_cursor"]
    return found


def new_key(api, role, *projects):
    """Headers that carry a new key."""
    body = {"name": f"{role} of {projects}", "role": role, "projects": projects}
    return {"Authorization": f"Bearer {ok(api.post('/v1/keys', json=body), 201)['key']}"}


def self_signed(folder):
    """The paths of a certificate for loopback, and of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key
