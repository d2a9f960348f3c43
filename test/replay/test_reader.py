import random
import shutil
import sqlite3

import pytest
import yaml

pytest.importorskip("rosbags")

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from apir_shield_ros.replay.reader import BagError, BagReader
from apir_shield_ros.replay.types import standard_types
from apir_shield_ros.replay.writer import BagWriter

STRING = "std_msgs/msg/String"
WORDS = [(time, f"word {time}") for time in range(100, 110)]
MCAP, SQLITE = StoragePlugin.MCAP, StoragePlugin.SQLITE3


def serialized(text):
    types = standard_types()
    return bytes(types.serialize_cdr(types.types[STRING](text), STRING))


def record(path, storage=MCAP, compression=CompressionMode.NONE, words=WORDS):
    writer = Writer(path, version=9, storage_plugin=storage)
    writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        said, other, _ = (
            writer.add_connection(topic, STRING, typestore=standard_types())
            for topic in ("/said", "/other", "/empty")
        )
        for time, text in words:
            writer.write(said, time, serialized(text))
            writer.write(other, time, b"not a message")
    return path


def data_file(bag):
    return next(path for path in bag.iterdir() if path.name != "metadata.yaml")


def read(path, **options):
    with BagReader(path, **options) as bag:
        decode = bag.decoder("/said")
        return [(time, decode(data).data) for _, time, data in bag.messages(["/said"])]


def edit_metadata(bag, change):
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
    change(metadata["rosbag2_bagfile_information"])
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))


def drop_definitions(bag):
    database = sqlite3.connect(data_file(bag))
    database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    database.close()


@pytest.mark.parametrize(
    ("storage", "compression"),
    [(MCAP, mode) for mode in CompressionMode]
    + [(SQLITE, mode) for mode in CompressionMode if mode != CompressionMode.STORAGE],
)
def test_every_storage_reads_the_same_as_a_folder_or_a_file(tmp_path, storage, compression):
    bag = record(tmp_path / "bag", storage, compression)
    assert read(bag) == read(data_file(bag)) == WORDS


@pytest.mark.parametrize("storage", [MCAP, SQLITE])
def test_a_split_bag_reads_as_one(tmp_path, storage):
    bag = record(tmp_path / "first", storage, words=WORDS[:4])
    second = data_file(record(tmp_path / "second", storage, words=WORDS[4:]))
    shutil.copy(second, bag)
    edit_metadata(bag, lambda metadata: metadata["relative_file_paths"].append(second.name))
    assert read(bag) == WORDS
    (bag / second.name).unlink()
    with pytest.raises(BagError, match="files are missing"):
        read(bag)


def test_a_topic_whose_metadata_differs_from_the_file_is_still_read(tmp_path):
    bag = record(tmp_path / "bag", SQLITE)

    def change(metadata):
        metadata["topics_with_message_count"][0]["topic_metadata"]["type_description_hash"] = "x"

    edit_metadata(bag, change)
    assert read(bag) == WORDS


def test_a_path_with_url_characters_is_read(tmp_path):
    bag = record(tmp_path / "bag", SQLITE).rename(tmp_path / "run #2? 100%41")
    assert read(bag) == read(data_file(bag)) == WORDS


def test_standard_types_need_no_definitions(tmp_path):
    drop_definitions(bag := record(tmp_path / "bag", SQLITE))
    assert read(bag) == WORDS


def test_a_custom_type_comes_from_the_bag_or_from_the_users_files(tmp_path):
    texts = {"robot/msg/Word": "Count count\nstring data\n", "robot/msg/Count": "int32 n\n"}
    store = get_typestore(Stores.EMPTY)
    (tmp_path / "src/robot/msg").mkdir(parents=True)
    for name, text in texts.items():
        (tmp_path / f"src/{name}.msg").write_text(text)
        store.register(get_types_from_msg(text, name))
    word = store.types["robot/msg/Word"](store.types["robot/msg/Count"](1), "hello")
    with Writer(bag := tmp_path / "bag", version=9) as writer:
        said = writer.add_connection("/said", "robot/msg/Word", typestore=store)
        writer.write(said, 5, store.serialize_cdr(word, "robot/msg/Word"))
    assert read(bag) == [(5, "hello")]
    drop_definitions(bag)
    with pytest.raises(BagError, match=r"no usable definition of robot/msg/Word.*--types"):
        read(bag)
    assert read(bag, types=tmp_path / "src") == [(5, "hello")]


@pytest.mark.parametrize(
    ("topic", "type_name", "message"),
    [
        ("/absent", STRING, "no messages on /absent"),
        ("/empty", STRING, "no messages on /empty"),
        ("/said", "std_msgs/msg/Bool", f"has {STRING} on /said, where std_msgs/msg/Bool is needed"),
    ],
)
def test_an_unusable_topic_gets_a_list_of_what_there_is(tmp_path, topic, type_name, message):
    with BagReader(record(tmp_path / "bag")) as bag, pytest.raises(BagError) as refusal:
        bag.require(topic, type_name)
    assert message in str(refusal.value)
    assert f"/other  {STRING}  10" in str(refusal.value)


@pytest.mark.parametrize("storage", [MCAP, SQLITE])
def test_a_truncated_bag_is_explained(tmp_path, storage):
    file = data_file(bag := record(tmp_path / "bag", storage))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(BagError, match=r"truncated or damaged.*mcap recover"):
        read(bag)


def test_what_a_killed_recorder_leaves_is_explained(tmp_path):
    bag = record(tmp_path / "bag", SQLITE)
    (bag / "bag.db3-wal").write_bytes(b"messages")
    with pytest.raises(BagError, match=r"still in bag\.db3-wal"):
        read(bag)
    (bag / "metadata.yaml").unlink()
    with pytest.raises(BagError, match="ros2 bag reindex"):
        read(bag)


@pytest.mark.parametrize(("name", "message"), [("a.bag", "ROS 1"), ("a.txt", "is not a bag")])
def test_other_files_are_named_for_what_they_are(tmp_path, name, message):
    with pytest.raises(BagError, match="no such bag"):
        read(tmp_path / name)
    (tmp_path / name).touch()
    with pytest.raises(BagError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("storage", [MCAP, SQLITE])
def test_damaged_bytes_give_only_clear_errors(tmp_path, storage):
    bag = record(tmp_path / "bag", storage)
    originals = {path: path.read_bytes() for path in sorted(bag.iterdir())}
    chance = random.Random(1)
    refused = 0
    for _ in range(120):
        path = chance.choice(list(originals))
        damaged = bytearray(originals[path])
        used = [index for index, byte in enumerate(damaged) if byte]
        for index in chance.choices(used, k=chance.randint(1, 4)):
            damaged[index] = chance.randrange(256)
        path.write_bytes(damaged)
        try:
            read(bag)
        except BagError:
            refused += 1
        path.write_bytes(originals[path])
    assert refused > 30


def test_a_few_spare_bytes_after_a_message_are_ignored_as_in_ros(tmp_path):
    for name, spare in (("padded", 8), ("other_type", 100)):
        with BagWriter(tmp_path / name) as bag:
            bag.add_topic("/said", STRING)
            bag.write("/said", 5, serialized("hello") + b"\xff" * spare)
    assert read(tmp_path / "padded") == [(5, "hello")]
    with pytest.raises(BagError, match="100 bytes are left over"):
        read(tmp_path / "other_type")


def test_what_we_write_we_read_and_never_overwrite(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        bag.add_topic("/said", STRING)
        for time, text in WORDS:
            bag.write("/said", time, serialized(text))
    with pytest.raises(BagError, match="exists"):
        BagWriter(tmp_path / "bag")
    assert read(tmp_path / "bag") == WORDS
