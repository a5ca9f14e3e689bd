import io
import tarfile
import zipfile

import pytest

from gleaner_engine.corpus import archives
from tests.corpus.sounds import clip


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members, links=()):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for name, kind, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    return data.getvalue()


def names(batch):
    return [recording.audio for recording in batch.recordings]


@pytest.mark.parametrize(("name", "pack"), [("batch.ZIP", zipped), ("batch.tar.gz", tarred)])
@pytest.mark.parametrize("is_given_alone", [True, False])
def test_an_archive_reads_like_its_folder(read, name, pack, is_given_alone):
    members = {"./día/a.wav": clip(1), "día/metadata.csv": b"file_name,text\na.wav,ha"}
    litter = dict.fromkeys(["__MACOSX/día/._a.wav", "día/.DS_Store", "día/Thumbs.db"], b"\0")
    batch = read({name: pack(members | litter)}, name=name if is_given_alone else "")
    assert (names(batch), batch.rejected) == (["día/a.wav"], ())
    assert batch.recordings[0].file.read_bytes() == clip(1)


def test_a_table_beside_an_archive_names_its_members(read):
    batch = read({"clips.zip": zipped({"a.wav": clip(1)}), "metadata.csv": "file_name,text\na.wav,ha"})
    assert [entry.utterance.text for entry in batch.entries] == ["ha"]


def test_archives_with_the_same_names_keep_their_own_transcripts(read):
    def day(number):
        return zipped({"a.wav": clip(number), "metadata.csv": f"file_name,text\na.wav,day {number}"})

    batch = read({"1.zip": day(1), "2.zip": day(2)})
    texts = {entry.utterance.audio: entry.utterance.text for entry in batch.entries}
    assert texts == {"a.wav": "day 1", "2.zip/a.wav": "day 2"}


def test_no_path_or_link_reaches_outside(read, tmp_path):
    outside = tmp_path / "outside.wav"
    outside.write_bytes(clip(9))
    members = {"a.wav": clip(1), "../../b.wav": clip(2), str(outside): clip(3), "..\\c.wav": clip(4)}
    links = [("soft.wav", tarfile.SYMTYPE, str(outside)), ("hard.wav", tarfile.LNKTYPE, str(outside))]
    batch = read({"batch.tgz": tarred(members, links)}, "pool")
    assert (names(batch), len(batch.rejected)) == (["a.wav"], 5)
    assert list(tmp_path.rglob("*.wav")) == [outside] and outside.read_bytes() == clip(9)


@pytest.mark.parametrize(("name", "pack"), [("big.zip", zipped), ("big.tgz", tarred)])
@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("_FREE_BYTES", 0, "unpacks to more"), ("MAX_MEMBERS", 1, "holds more than")],
)
def test_an_archive_past_a_limit_leaves_nothing(read, tmp_path, monkeypatch, name, pack, limit, value, cause):
    monkeypatch.setattr(archives, limit, value)
    batch = read({"a.wav": clip(1), name: pack({"b.wav": clip(2), "c.wav": bytes(5_000_000)})}, "pool")
    assert names(batch) == ["a.wav"]
    assert [(own.file, cause in own.reason) for own in batch.rejected] == [(name, True)]
    assert not any((tmp_path / "scratch").iterdir())


def test_small_archives_share_what_a_batch_may_unpack_beyond_their_size(read, monkeypatch):
    monkeypatch.setattr(archives, "_FREE_BYTES", 6_000_000)
    batch = read({f"{own}.zip": zipped({f"{own}.wav": bytes(4_000_000)}) for own in (1, 2, 3)}, "pool")
    assert "unpacks to more" in {own.file: own.reason for own in batch.rejected}["2.zip"]


def test_a_huge_header_is_not_read_into_memory(read):
    (rejection,) = read({"a.tgz": tarred({"a" * 5_000_000: b""})}, "pool").rejected
    assert "header is far too long" in rejection.reason


def test_nesting_is_limited(read):
    data = zipped({"4.wav": clip(4)})
    for depth in (3, 2, 1):
        data = zipped({f"{depth}.wav": clip(depth), "inner.zip": data})
    batch = read({"outer.zip": data}, "pool")
    assert names(batch) == ["1.wav", "2.wav", "3.wav"]
    assert "inside 3 other archives" in batch.rejected[0].reason


@pytest.mark.parametrize(("name", "pack"), [("cut.zip", zipped), ("cut.tgz", tarred)])
def test_a_damaged_archive_is_named(read, name, pack):
    (rejection,) = read({name: pack({"a.wav": clip(1)})[:-300]}, "pool").rejected
    assert rejection.file == name and "can't be unpacked" in rejection.reason
