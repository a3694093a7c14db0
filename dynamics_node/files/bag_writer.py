"""Writing a rosbag2 as Jazzy does: a folder with an MCAP file and its metadata."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dynamics_node.errors import InputError, require
from dynamics_node.files.bags.message_types import typestore
from dynamics_node.text import PathLike, writing

_PURPOSE = "Writing a bag"


class BagWriter:
    """A context manager that writes serialised messages, with their definitions, to a new bag.

    The bag is completed however the block ends, so an interrupted run keeps what it recorded.

    Args:
        path: The folder to create. It must not exist.
        definitions: The text of the .msg file of each type that is not standard, by names such
            as "dynamics_node_interfaces/msg/ControllerState".
        sqlite: Write a .db3 file instead of MCAP.
        compressed: Pack the chunks of the MCAP file with zstd.
    """

    def __init__(
        self,
        path: PathLike,
        definitions: Mapping[str, str] | None = None,
        *,
        sqlite: bool = False,
        compressed: bool = False,
    ) -> None:
        self._path = Path(path)
        self._storage = "SQLITE3" if sqlite else "MCAP"
        self._compressed = compressed
        self._types = typestore(*(definitions or {}).items())
        self._connections: dict[str, Any] = {}

    def __enter__(self) -> "BagWriter":
        rosbag2 = require("rosbags.rosbag2", _PURPOSE)
        with writing(self._path):
            try:
                plugin = rosbag2.StoragePlugin[self._storage]
                self._writer = rosbag2.Writer(self._path, version=9, storage_plugin=plugin)
                if self._compressed:
                    modes, formats = rosbag2.CompressionMode, rosbag2.CompressionFormat
                    self._writer.set_compression(modes.STORAGE, formats.ZSTD)
                self._writer.open()
            except rosbag2.WriterError as error:
                raise InputError(
                    f"{self._path} exists, and a bag never overwrites. Choose another path."
                ) from error
        self._writer.set_custom_data("written_by", "dynamics_node")
        return self

    def __exit__(self, *_: object) -> None:
        with writing(self._path):
            self._writer.close()

    def add_topic(self, topic: str, type_name: str, *, latched: bool = False) -> None:
        """Declare a topic before its first message. A ``latched`` one plays back as such."""
        if topic in self._connections:
            raise InputError(f"The bag has the topic {topic} already. Add it once.")
        try:
            definition = self._types.generate_msgdef(type_name, ros_version=2)[0]
        except require("rosbags.typesys", _PURPOSE).TypesysError as error:
            raise InputError(f"{error} Give its .msg text in 'definitions'.") from error
        self._connections[topic] = self._writer.add_connection(
            topic,
            type_name,
            msgdef=definition,
            rihs01=self._types.hash_rihs01(type_name),
            offered_qos_profiles=[_quality_of_service(latched)],
        )

    def write(self, topic: str, nanoseconds: int, data: bytes) -> None:
        """Add one message, as CDR bytes, with the time at which it was received."""
        if topic not in self._connections:
            raise InputError(f"The bag has no topic {topic}. Call add_topic first.")
        with writing(self._path):
            self._writer.write(self._connections[topic], nanoseconds, data)


def _quality_of_service(latched: bool) -> Any:
    qos = require("rosbags.interfaces", _PURPOSE)
    never = qos.QosTime(9223372036, 854775807)  # RMW_DURATION_INFINITE
    return qos.Qos(
        history=qos.QosHistory.KEEP_LAST,
        depth=10,
        reliability=qos.QosReliability.RELIABLE,
        durability=qos.QosDurability.TRANSIENT_LOCAL if latched else qos.QosDurability.VOLATILE,
        deadline=never,
        lifespan=never,
        liveliness=qos.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=never,
        avoid_ros_namespace_conventions=False,
    )
